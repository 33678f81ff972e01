#include "publish/publish.h"

#include <algorithm>
#include <atomic>

#include "index/facts.h"
#include "io/digest.h"
#include "io/parallel.h"
#include "io/report.h"
#include "publish/parcel.h"
#include "store/github.h"
#include "store/github_api.h"

namespace gpuwheel::publish {
namespace {

constexpr std::size_t comparisons_at_once = 8;
constexpr std::size_t uploads_at_once = 4;

struct Delivery {
  Parcel parcel;
  Action action = Action::upload;
  std::optional<store::Object> replaced{};
  bool needs_metadata = false;
  bool needs_facts = false;
  bool drops_yank = false;  // which was about a file that had this name before

  std::string metadata_key() const { return parcel.key + index::metadata_suffix; }
  std::string facts_key() const { return index::facts_key(parcel.key, parcel.content->sha256()); }
  std::string yank_key() const { return parcel.key + index::yank_suffix; }
  void set_conflict() {
    action = Action::conflict;
    replaced.reset();
    needs_metadata = needs_facts = drops_yank = false;
  }
};

bool has_same_bytes(store::Store& store, const store::Object& object, const store::Content& content) {
  return object.size == content.size() && store.sha256_of(object) == content.sha256();
}

class Publication {
 public:
  explicit Publication(const Request& request)
      : request_(request), target_(request), store_(target_.store()), result_(target_.empty_result()) {}

  Result run() {
    for (Parcel& parcel : pack_parcels(request_, target_, result_.findings)) {
      const bool indexed = parcel.variant.has_value();
      deliveries_.push_back({.parcel = std::move(parcel),
                             .needs_metadata = indexed,
                             .needs_facts = indexed || !request_.built_from.empty()});
    }
    if (result_.failed()) return result_;
    plan();
    if (request_.upload && !has_conflict() && !result_.failed()) apply();
    describe();
    target_.report_damage(result_);
    return result_;
  }

 private:
  bool has_conflict() const {
    return std::ranges::count(deliveries_, Action::conflict, &Delivery::action) > 0;
  }

  bool touches_index() const {
    const auto indexed = [](const Delivery& delivery) { return delivery.parcel.variant.has_value(); };
    return target_.has_index() && (deliveries_.empty() || std::ranges::any_of(deliveries_, indexed));
  }

  void plan() {
    try {
      adopt_published_spellings();
      sealed_ = !deliveries_.empty() && store_.is_sealed();
      for_each_parallel(deliveries_.size(), comparisons_at_once,
                        [&](std::size_t i) { compare(deliveries_[i]); });
      if (target_.is_flat()) require_room_in_release();
      if (touches_index()) target_.preview_index([&](auto& entries) { add_entries(entries); }, result_);
    } catch (const Error& error) {
      // A pull request has no credentials, and its dry run still checks the files.
      const bool shut_out = error.id() == store::access_denied || error.id() == network_failure;
      if (!shut_out || !store_.missing_credentials()) throw;
      result_.findings.push_back({"not-compared", Severity::warning,
                                  "without credentials, the destination was not compared: " + error.message(),
                                  store_.missing_credentials()->hint()});
    }
  }

  // Installers take `A-1.0+X` and `a-1.0+x` for one wheel, so a wheel is compared with its other spelling.
  void adopt_published_spellings() {
    std::map<std::string, std::map<std::string, std::string>> keys_by_folder;  // then by their identity
    for (Delivery& delivery : deliveries_) {
      std::string& key = delivery.parcel.key;
      if (!key.ends_with(".whl")) continue;
      const auto [folder, is_new] = keys_by_folder.try_emplace(key.substr(0, key.rfind('/') + 1));
      for (const store::Object& object : is_new ? store_.list(folder->first) : std::vector<store::Object>{})
        for (const std::string& spelling : {object.key, identity_of_key(object.key)})
          folder->second.emplace(spelling, object.key);
      if (const auto other = folder->second.find(identity_of_key(key));
          other != folder->second.end() && !folder->second.contains(key))
        key = other->second;
    }
  }

  index::FileFacts facts_of(const Parcel& parcel) const {
    return {parcel.variant ? sha256_hex(parcel.metadata) : "", parcel.device_code, request_.built_from};
  }

  void compare(Delivery& delivery) {
    const std::optional<store::Object> present = store_.find(delivery.parcel.key);
    if (present && has_same_bytes(store_, *present, *delivery.parcel.content)) {
      delivery.action = Action::unchanged;
      compare_sidecars(delivery);
    } else if (sealed_ || (present && !request_.overwrite && !present->abandoned)) {
      delivery.set_conflict();
    } else {
      delivery.replaced = present;
      delivery.drops_yank = delivery.parcel.key.ends_with(".whl") && store_.find(delivery.yank_key());
    }
  }

  // A killed run may have left the file without them.
  void compare_sidecars(Delivery& delivery) {
    if (sealed_) delivery.needs_metadata = delivery.needs_facts = false;
    if (delivery.needs_metadata) {
      const std::optional<store::Object> metadata = store_.find(delivery.metadata_key());
      delivery.needs_metadata = !metadata || !store_.holds(*metadata, delivery.parcel.metadata);
    }
    if (delivery.needs_facts) {
      const index::FileFacts ours = facts_of(delivery.parcel);
      const auto theirs = index::FileFacts::parse(store_.read(delivery.facts_key()).value_or(""));
      delivery.needs_facts =
          (!ours.metadata_sha256.empty() && ours.metadata_sha256 != theirs.metadata_sha256) ||
          (!ours.built_from.empty() && ours.built_from != theirs.built_from);
    }
  }

  void require_room_in_release() {
    std::size_t count = store_.list("").size();
    for (const Delivery& delivery : deliveries_) {
      if (!store_.find(delivery.parcel.key)) ++count;
      if (delivery.needs_metadata && !store_.find(delivery.metadata_key())) ++count;
      if (delivery.needs_facts && !store_.find(delivery.facts_key())) ++count;
    }
    if (count > store::most_release_assets)
      throw Error(fmt::format("{} would hold {} files", result_.destination, count),
                  fmt::format("GitHub allows {} in a release", store::most_release_assets),
                  "publish some of them under another tag");
  }

  void add_entries(index::EntriesByKey& entries) {
    for (const Delivery& delivery : deliveries_) {
      const Parcel& parcel = delivery.parcel;
      if (!parcel.variant || delivery.action == Action::conflict) continue;
      const index::Entry fresh = target_.entry_for(parcel.key, *parcel.variant);
      index::Entry& entry = entries.try_emplace(fresh.key, fresh).first->second;
      entry.size = parcel.content->size();
      entry.sha256 = parcel.content->sha256();
      entry.set_metadata(parcel.metadata);
      entry.device_code = parcel.device_code;
      entry.damage.clear();
      entry.missing_metadata.clear();
      if (delivery.needs_metadata || delivery.needs_facts) entry.stamp.clear();
      if (delivery.drops_yank) entry.yanked.reset();
    }
  }

  // Pages come last: installers follow their links at once.
  void apply() {
    const StayAwake awake;
    std::uint64_t largest = 0;
    for (const Delivery& delivery : deliveries_) {
      if (delivery.action != Action::upload) continue;
      total_ += delivery.parcel.content->size();
      largest = std::max(largest, delivery.parcel.content->size());
    }
    target_.prepare_to_write(largest);
    result_.applied = true;
    for_each_parallel(deliveries_.size(), target_.is_flat() ? 1 : uploads_at_once,
                      [&](std::size_t i) { deliver(deliveries_[i]); });
    // --reindex cannot know whether a draft has all its files.
    if (!deliveries_.empty() && !has_conflict()) store_.make_public();
    if (!touches_index()) return;
    for (const Delivery& delivery : deliveries_)
      if (delivery.parcel.variant && delivery.action != Action::conflict)
        target_.learn_hash(delivery.parcel.key, delivery.parcel.content->sha256());
    report::status("Updating the index");
    target_.update_index(result_);
  }

  void deliver(Delivery& delivery) {
    const Parcel& parcel = delivery.parcel;
    if (delivery.action == Action::upload) {
      report::step(fmt::format("Uploading {} ({})", store::last_part(parcel.key),
                               format_size(parcel.content->size())));
      const store::WriteOptions options{
          .only_if_absent = !delivery.replaced,
          .only_if_version = delivery.replaced ? delivery.replaced->version : "",
          .progress = [this](std::uint64_t bytes) { show_progress(bytes); }};
      // A yank goes only while no installer can get the file that it was about.
      if (delivery.drops_yank && !delivery.replaced) store_.remove(delivery.yank_key());
      if (!store_.write(parcel.key, *parcel.content, options)) yield_to_rival(delivery);
      if (delivery.drops_yank && delivery.replaced) store_.remove(delivery.yank_key());
    }
    // After the wheel, so that of two rivals for a name only the winner writes them. The facts come last,
    // because they vouch for the metadata.
    if (delivery.needs_metadata)
      store_.write(delivery.metadata_key(), store::Content::of_bytes(parcel.metadata),
                   {.content_type = "text/plain; charset=utf-8"});
    if (delivery.needs_facts)
      store_.write(delivery.facts_key(), store::Content::of_bytes(facts_of(parcel).to_string()),
                   {.content_type = "application/json"});
  }

  // Another publisher wrote the name since it was compared.
  void yield_to_rival(Delivery& delivery) {
    const std::optional<store::Object> present = store_.find(delivery.parcel.key);
    delivery.action = Action::unchanged;
    delivery.replaced.reset();
    if (!present || !has_same_bytes(store_, *present, *delivery.parcel.content)) delivery.set_conflict();
  }

  void show_progress(std::uint64_t bytes) {
    const std::uint64_t before = sent_.fetch_add(bytes);
    if (before / (4 * mib) != (before + bytes) / (4 * mib))
      report::status(fmt::format("Uploaded {} of {}", format_size(before + bytes), format_size(total_)));
  }

  Finding conflict_of(const Parcel& parcel) const {
    return {"conflict", request_.conflict_severity,
            fmt::format(
                "cannot publish `{}`: {}", store::last_part(parcel.key),
                sealed_ ? "the release is immutable" : "the destination holds other bytes under that name"),
            sealed_
                ? store::sealed_release_hint
                : "raise the version and rebuild; --overwrite replaces the file, and breaks every lock file "
                  "that has its hash"};
  }

  void describe() {
    std::vector<Change> sidecars;
    for (const Delivery& delivery : deliveries_) {
      const Parcel& parcel = delivery.parcel;
      result_.files.push_back({parcel.path, target_.whole_key(parcel.key), delivery.action,
                               delivery.replaced.has_value(), parcel.content->size(),
                               parcel.content->sha256(), store_.url(parcel.key)});
      if (delivery.needs_metadata) sidecars.push_back({.key = target_.whole_key(delivery.metadata_key())});
      if (delivery.needs_facts) sidecars.push_back({.key = target_.whole_key(delivery.facts_key())});
      if (delivery.drops_yank)
        sidecars.push_back({.key = target_.whole_key(delivery.yank_key()), .action = Action::unyank});
      if (parcel.variant && !includes(result_.index_urls, target_.index_url(*parcel.variant)))
        result_.index_urls.push_back(target_.index_url(*parcel.variant));
      if (delivery.action == Action::conflict) result_.findings.push_back(conflict_of(parcel));
    }
    result_.index.insert(result_.index.begin(), sidecars.begin(), sidecars.end());
  }

  const Request& request_;
  Target target_;
  store::Store& store_;
  Result result_;
  std::vector<Delivery> deliveries_;
  bool sealed_ = false;
  std::uint64_t total_ = 0;
  std::atomic<std::uint64_t> sent_ = 0;
};

}  // namespace

Result publish_files(const Request& request) {
  return Publication(request).run();
}

}  // namespace gpuwheel::publish
