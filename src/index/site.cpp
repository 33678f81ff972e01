#include "index/site.h"

#include <algorithm>
#include <set>

#include "base/url.h"
#include "index/facts.h"
#include "inspect/module.h"
#include "io/digest.h"
#include "io/parallel.h"
#include "io/staged.h"
#include "io/web.h"
#include "wheel/dist_info.h"

namespace gpuwheel::index {
namespace {

constexpr std::size_t reads_at_once = 8;

std::map<std::string, store::Object> objects_in(store::Store& store) {
  std::map<std::string, store::Object> objects;
  for (const store::Object& object : store.list("")) objects.emplace(object.key, object);
  return objects;
}

// The keys of the facts about the wheel's present bytes, and about any earlier bytes under its name.
Strings facts_keys_of(const std::string& key, const std::map<std::string, store::Object>& objects) {
  Strings keys;
  for (auto next = objects.upper_bound(key); next != objects.end() && next->first.starts_with(key); ++next)
    if (subject_of_facts(next->first) == key) keys.push_back(next->first);
  return keys;
}

std::string stamp_of(const std::string& key, const std::map<std::string, store::Object>& objects) {
  Strings parts{key, key + metadata_suffix, key + yank_suffix};
  append(parts, facts_keys_of(key, objects));
  std::string versions;
  for (const std::string& part : parts)
    versions += (objects.contains(part) ? objects.at(part).version : "") + "\n";
  return sha256_hex(versions).substr(0, 16);
}

void download_object(store::Store& store, const std::string& key, const Path& destination) {
  File file(destination, File::Mode::create);
  const bool found = store.stream(key, [&](std::uint64_t offset, std::string_view bytes) {
    file.seek(offset);
    file.write(bytes);
  });
  if (!found) throw Error(fmt::format("`{}` was removed while it was being read", printable(key)));
}

std::string content_type_of(const std::string& key) {
  if (key.ends_with(metadata_suffix)) return "text/plain; charset=utf-8";
  return key == catalog_key ? "application/json" : "text/html; charset=utf-8";
}

}  // namespace

void Site::load_catalog() {
  known_.emplace();
  for (const Entry& entry : read_catalog(pages_.read(catalog_key).value_or("")))
    known_->emplace(entry.key, entry);
}

// The wheels of one index often have the same METADATA, and reading it once spares GitHub's rate limit.
std::optional<std::string> Site::read_sidecar(const std::string& key, const Objects& objects) {
  const auto sidecar = objects.find(key);
  if (sidecar == objects.end()) return std::nullopt;
  if (sidecar->second.sha256.empty()) return wheels_.read(key);
  const std::scoped_lock lock(mutex_);
  std::optional<std::string>& text = sidecars_[sidecar->second.sha256];
  if (!text) text = wheels_.read(key);
  return text;
}

// For a wheel without matching facts. An earlier gpuwheel wrote none, so in a store on the network only a
// sign that the wheel was put there by other means is worth its download.
bool Site::may_differ_from_sidecars(const Entry& entry, const Objects& objects) const {
  const auto old = known_->find(entry.key);
  const bool changed = old != known_->end() && !old->second.sha256.empty() && !entry.sha256.empty() &&
                       old->second.sha256 != entry.sha256;
  return changed || !wheels_.local_path(entry.key).empty() || !facts_keys_of(entry.key, objects).empty() ||
         (!layout_.flat && entry.sha256.empty());
}

// Returns the METADATA, and notes the hash and the device code, or else the damage.
std::string Site::read_wheel(Entry& entry) {
  std::optional<TemporaryFolder> folder;
  Path path = wheels_.local_path(entry.key);
  if (path.empty()) {
    path = folder.emplace().path() / entry.name.to_string();
    download_object(wheels_, entry.key, path);
    entry.sha256 = sha256_file(path);
  }
  try {
    ZipReader zip(path);
    std::string metadata = wheel::read_dist_info(zip, "METADATA");
    entry.device_code = to_strings(inspect::codes_of(inspect::read_modules(path)));
    return metadata;
  } catch (const Error& error) {
    // Only bad input is damage. A fault of this machine must not drop a wheel from the index.
    if (error.exit_status() != 2) throw;
    entry.damage = error.message();
    return {};
  }
}

Entry Site::read_entry(const store::Object& wheel, const Objects& objects) {
  Entry entry{.key = wheel.key,
              .name = *wheel::WheelName::parse(store::last_part(wheel.key)),
              .size = wheel.size,
              .sha256 = wheel.sha256,
              .stamp = stamp_of(wheel.key, objects)};
  if (entry.sha256.empty()) entry.sha256 = wheels_.find(wheel.key).value_or(wheel).sha256;
  if (entry.sha256.empty() && hashes_.contains(wheel.key)) entry.sha256 = hashes_.at(wheel.key);

  std::optional<std::string> metadata = read_sidecar(wheel.key + metadata_suffix, objects);
  const FileFacts facts =
      FileFacts::parse(read_sidecar(facts_key(wheel.key, entry.sha256), objects).value_or(""));
  if (metadata && facts.metadata_sha256 == sha256_hex(*metadata)) {
    entry.device_code = facts.device_code;
  } else if (may_differ_from_sidecars(entry, objects)) {
    const std::string own = read_wheel(entry);
    // The releases of other tags are only read, so there a wrong file is just not advertised.
    if (metadata != own && !layout_.flat) entry.missing_metadata = own;
    metadata = metadata == own || !layout_.flat ? std::optional(own) : std::nullopt;
  }
  if (metadata) entry.set_metadata(*metadata);
  if (objects.contains(wheel.key + yank_suffix))
    entry.yanked = read_yank(wheels_.read(wheel.key + yank_suffix).value_or(""));
  entry.variant = layout_.flat ? Variant::of(entry.name, metadata.value_or("")) : *Variant::of_key(wheel.key);
  return entry;
}

bool Site::indexes(const std::string& key) const {
  return layout_.flat ? wheel::WheelName::parse(store::last_part(key)).has_value()
                      : Variant::of_key(key).has_value();
}

Entries Site::survey() {
  if (!known_) load_catalog();
  const Objects objects = objects_in(wheels_);
  std::vector<const store::Object*> listed;
  for (const auto& [key, object] : objects)
    if (indexes(key)) listed.push_back(&object);

  Entries entries(listed.size());
  for_each_parallel(listed.size(), reads_at_once, [&](std::size_t i) {
    const std::string& key = listed[i]->key;
    const auto old = known_->find(key);
    const bool current = old != known_->end() && old->second.stamp == stamp_of(key, objects) &&
                         !(old->second.sha256.empty() && hashes_.contains(key));
    entries[i] = current ? old->second : read_entry(*listed[i], objects);
    entries[i].link = layout_.flat ? wheels_.url(key) : percent_encode(store::last_part(key));
  });
  for (const Entry& entry : entries) known_->insert_or_assign(entry.key, entry);
  return entries;
}

std::vector<IndexPage> Site::outdated_pages(Entries entries, const Objects& present) {
  std::erase_if(entries, [](const Entry& entry) { return !entry.damage.empty(); });
  Entries former;
  for (const auto& [key, entry] : *known_) former.push_back(entry);
  std::vector<IndexPage> pages;
  if (entries.empty() && former.empty()) return pages;
  for (const Entry& entry : entries)
    if (!entry.missing_metadata.empty())
      pages.push_back({entry.key + metadata_suffix, entry.missing_metadata});
  for (IndexPage& page : render_pages(entries, former)) {
    if (layout_.folder_keys && contains(page.key, "/"))
      pages.push_back({page.key.substr(0, page.key.rfind('/') + 1), page.text});
    pages.push_back(std::move(page));
  }
  pages.push_back({catalog_key, write_catalog(entries)});
  std::erase_if(pages, [&](const IndexPage& page) {
    return present.contains(page.key) && pages_.holds(present.at(page.key), page.text);
  });
  return pages;
}

std::vector<PageChange> Site::preview(const Entries& entries) {
  const Objects present = objects_in(pages_);
  std::vector<PageChange> changes;
  for (const IndexPage& page : outdated_pages(entries, present)) {
    const bool occupied = page.key != catalog_key && !page.key.ends_with(metadata_suffix) &&
                          present.contains(page.key) && present.at(page.key).size > 0;
    changes.push_back({page.key, occupied && !is_own_page(pages_.read(page.key).value_or(""))});
  }
  return changes;
}

// The pages' versions are noted before the wheels are listed, and a page is replaced only while it has that
// version. So no page replaces one that was made from a later listing. The last round, which finds nothing
// to write, mends what a store that ignores conditions let through.
Strings Site::update() {
  constexpr int most_rounds = 100;
  std::set<std::string> written;
  for (int round = 1; round <= most_rounds; ++round) {
    const Objects present = objects_in(pages_);
    const Entries entries = survey();
    damaged_.clear();
    std::ranges::copy_if(entries, std::back_inserter(damaged_),
                         [](const Entry& entry) { return !entry.damage.empty(); });
    const std::vector<IndexPage> pages = outdated_pages(entries, present);
    if (pages.empty()) return {written.begin(), written.end()};
    for (const IndexPage& page : pages) {
      const store::WriteOptions options{
          .only_if_absent = !present.contains(page.key),
          .only_if_version = present.contains(page.key) ? present.at(page.key).version : "",
          .content_type = content_type_of(page.key),
          .cache_control = "no-cache"};
      if (!pages_.write(page.key, store::Content::of_bytes(page.text), options)) {
        back_off(std::min(round, 3));
        break;
      }
      written.insert(page.key);
    }
  }
  throw Error("cannot bring the index up to date", "other publishers keep changing it",
              "the files are published; run `gpuwheel publish --reindex --upload` when the others are done");
}

}  // namespace gpuwheel::index
