// index/ keeps the pages of a destination true to the wheels that the destination holds.
//
//   entry.h  one published wheel, its place, and the catalog that saves reading each wheel's facts again
//   facts.h  what `publish` learnt of a file, stored beside that file
//   pages.h  the pages for installers, and the front page for people
//
// Invariants:
// - Pages are a function of the store's listing, and no list of entries is ever edited. So publishers need no
//   lock, and the next publisher completes what a killed one began.
// - A page is written after all that it links to, and only if nobody changed the page since the listing.
// - Each backend and torch has an index of its own, because an installer takes the label that sorts highest.
// - Text from a wheel or a user is escaped in every page, and no page loads anything from elsewhere.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "index/entry.h"
#include "index/pages.h"
#include "store/store.h"

namespace gpuwheel::index {

struct Layout {
  // The wheels lie elsewhere, without folders, so that links are absolute: GitHub's releases.
  bool flat = false;
  // The server does not answer `folder/` with its index.html, so the page is stored under that key too: S3.
  bool folder_keys = false;
};

struct PageChange {
  std::string key;
  bool foreign = false;  // another program wrote what is there now
};

class Site {
 public:
  Site(store::Store& wheels, store::Store& pages, Layout layout)
      : wheels_(wheels), pages_(pages), layout_(layout) {}

  // Whether the object under `key` is a wheel that the pages list.
  bool indexes(const std::string& key) const;
  // What the store holds now, damaged wheels too.
  Entries survey();
  // The pages that would change if the store held `entries`.
  std::vector<PageChange> preview(const Entries& entries);
  // Writes pages until they match the store, and returns the keys of the written pages.
  Strings update();

  // What the last update() left off the pages.
  const Entries& damaged() const { return damaged_; }

  // For a wheel whose store cannot tell its hash.
  void learn_hash(const std::string& key, const std::string& sha256) { hashes_[key] = sha256; }

 private:
  using Objects = std::map<std::string, store::Object>;

  void load_catalog();
  std::optional<std::string> read_sidecar(const std::string& key, const Objects& objects);
  bool may_differ_from_sidecars(const Entry& entry, const Objects& objects) const;
  std::string read_wheel(Entry& entry);
  Entry read_entry(const store::Object& wheel, const Objects& objects);
  std::vector<IndexPage> outdated_pages(Entries entries, const Objects& present);

  store::Store& wheels_;
  store::Store& pages_;
  Layout layout_;
  std::optional<EntriesByKey> known_;  // from the catalog and from earlier surveys
  std::map<std::string, std::string> hashes_;
  Entries damaged_;
  std::mutex mutex_;
  std::map<std::string, std::optional<std::string>> sidecars_;  // by hash
};

}  // namespace gpuwheel::index
