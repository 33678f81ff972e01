// An open destination with its index: what publishing and yanking share.
#pragma once

#include <memory>
#include <optional>

#include "index/site.h"
#include "publish/request.h"
#include "publish/result.h"

namespace gpuwheel::publish {

class Target {
 public:
  // Throws when an upload is asked for and there are no credentials.
  explicit Target(const Request& request);

  store::Store& store() { return *store_; }
  bool has_index() const { return site_.has_value(); }
  bool is_flat() const { return request_.destination.kind == store::Destination::Kind::github; }
  std::string whole_key(const std::string& key) const { return request_.destination.prefix + key; }
  Result empty_result() const;

  // Comes before the first write. `largest` is the size of the largest file to upload.
  void prepare_to_write(std::uint64_t largest);

  // The functions below need has_index().
  bool indexes(const std::string& key) const { return site_->indexes(key); }
  // The entry that the index would have for a wheel under `key`, but for its hashes.
  index::Entry entry_for(const std::string& key, const index::Variant& variant);
  // Adds to `result` the pages that would change if the entries were as `edit` leaves them.
  void preview_index(const std::function<void(index::EntriesByKey&)>& edit, Result& result);
  // Replaces the preview in `result` with the pages that it wrote.
  void update_index(Result& result);
  // Adds an error to `result` for each published wheel that the index leaves out. It comes last, because the
  // pages must be brought up to date all the same.
  void report_damage(Result& result) const;
  void learn_hash(const std::string& key, const std::string& sha256) {
    site_->learn_hash(index_key(key), sha256);
  }
  std::string index_key(const std::string& key) const;
  std::string index_url(const index::Variant& variant);

 private:
  store::Store& pages() { return pages_ ? *pages_ : *store_; }

  const Request& request_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<store::Store> all_releases_;
  std::unique_ptr<store::Store> pages_;
  std::optional<index::Site> site_;
  index::Entries damaged_;
};

}  // namespace gpuwheel::publish
