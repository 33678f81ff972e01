#include "publish/target.h"

#include "base/url.h"
#include "store/folder.h"
#include "store/github.h"

namespace gpuwheel::publish {

Target::Target(const Request& request)
    : request_(request), store_(store::open_store(request.destination, request.store)) {
  if (const std::optional<Error> missing = store_->missing_credentials(); missing && request.upload)
    throw Error(*missing);
  if (!request.index) return;
  if (!is_flat()) {
    site_.emplace(*store_, *store_,
                  index::Layout{.folder_keys = request.destination.kind == store::Destination::Kind::s3});
  } else if (!request.pages.empty()) {
    all_releases_ =
        store::open_release(request.destination, request.store, store::ReleaseScope::all_releases);
    pages_ = store::open_folder(request.pages);
    site_.emplace(*all_releases_, *pages_, index::Layout{.flat = true});
  }
}

Result Target::empty_result() const {
  return {.destination = request_.destination.to_string(), .dry_run = !request_.upload};
}

void Target::prepare_to_write(std::uint64_t largest) {
  store_->require_conditional_writes(largest);
  pages().clear_leftovers();
}

std::string Target::index_key(const std::string& key) const {
  return is_flat() ? percent_encode(request_.destination.tag) + "/" + key : key;
}

std::string Target::index_url(const index::Variant& variant) {
  return pages().url(variant.folder());
}

index::Entry Target::entry_for(const std::string& key, const index::Variant& variant) {
  const std::string file = store::last_part(key);
  return {.key = index_key(key),
          .variant = variant,
          .name = *wheel::WheelName::parse(file),
          .link = is_flat() ? store_->url(key) : percent_encode(file)};
}

void Target::preview_index(const std::function<void(index::EntriesByKey&)>& edit, Result& result) {
  index::EntriesByKey by_key;
  for (const index::Entry& entry : site_->survey()) by_key.emplace(entry.key, entry);
  edit(by_key);
  index::Entries entries;
  for (const auto& [key, entry] : by_key) {
    entries.push_back(entry);
    if (!entry.damage.empty()) damaged_.push_back(entry);
  }

  for (const index::PageChange& page : site_->preview(entries)) {
    const bool conflict = page.foreign && !request_.overwrite;
    result.index.push_back(
        {.key = whole_key(page.key), .action = conflict ? Action::conflict : Action::upload});
    if (conflict)
      result.findings.push_back(
          Error(fmt::format("cannot write the page `{}`", printable(whole_key(page.key))),
                "another program wrote the one that is there",
                "publish to a folder of its own, or pass --no-index or --overwrite")
              .with_id("conflict")
              .finding());
  }
}

void Target::update_index(Result& result) {
  result.index.clear();
  for (const std::string& key : site_->update()) result.index.push_back({.key = whole_key(key)});
  damaged_ = site_->damaged();
}

void Target::report_damage(Result& result) const {
  for (const index::Entry& entry : damaged_)
    result.findings.push_back({"damaged-wheel", Severity::error,
                               fmt::format("the index leaves out the published `{}`: {}",
                                           printable(whole_key(entry.key)), entry.damage),
                               "publish the wheel again with --overwrite, or delete it"});
}

}  // namespace gpuwheel::publish
