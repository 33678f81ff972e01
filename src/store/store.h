// store/ keeps named objects in a folder (folder.h), an S3 bucket (s3.h) or a GitHub release (github.h),
// behind one interface. Keys use `/`, and are relative to the destination.
//
// Invariants:
// - An object appears whole or not at all.
// - A write whose condition does not hold changes nothing.
// - A store is safe from several threads. Failures throw Error, after retries where those can help.
// - Credentials come from variables and files, never from a cloud's metadata service.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/finding_id.h"
#include "base/units.h"
#include "store/content.h"
#include "store/destination.h"

namespace gpuwheel::store {

struct Object {
  std::string key;
  std::uint64_t size = 0;
  std::string version{};   // changes whenever the bytes do
  std::string sha256{};    // in hexadecimal; empty when the store does not tell
  bool abandoned = false;  // a run that has ended left it where no reader sees it, so it may be replaced
};

struct WriteOptions {
  bool only_if_absent = false;
  std::string only_if_version{};
  std::string content_type = "application/octet-stream";
  std::string cache_control{};
  std::function<void(std::uint64_t bytes)> progress{};  // what went up since the last call, from any thread
};

// Whether the conditions hold, given what the store has under the key.
bool allows_write(const WriteOptions& options, const std::optional<Object>& present);

// Gets the bytes in order. After a cut connection it gets them again from offset 0.
using ReadSink = std::function<void(std::uint64_t offset, std::string_view bytes)>;

// The id of an error that other credentials would mend.
constexpr FindingId access_denied = "access-denied";

class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  // With its SHA-256 wherever that takes no download.
  virtual std::optional<Object> find(const std::string& key) = 0;
  // The objects whose keys start with `prefix`, sorted.
  virtual std::vector<Object> list(const std::string& prefix) = 0;
  // False when there is no such object.
  virtual bool stream(const std::string& key, const ReadSink& sink) = 0;
  // The object appears whole or not at all. False, with nothing changed, when a condition does not hold.
  virtual bool write(const std::string& key, const Content& content, const WriteOptions& options) = 0;
  // A missing object is no error.
  virtual void remove(const std::string& key) = 0;

  // Where a reader gets the object. It is percent-encoded, `+` included.
  virtual std::string url(const std::string& key) = 0;
  // Says why there are no credentials, and how to give some; nothing when there are. It sends no request.
  virtual std::optional<Error> missing_credentials() const { return std::nullopt; }
  // Throws when the store cannot hold such an object. It sends no request.
  virtual void check_fits(const std::string& /*key*/, std::uint64_t /*size*/) const {}
  // Throws unless the store obeys the conditions of a write, for objects of up to `size` bytes.
  virtual void require_conditional_writes(std::uint64_t /*size*/) {}
  // Whether the store takes no more writes, as an immutable GitHub release.
  virtual bool is_immutable() { return false; }
  // Ends a publication whose files are all there: a GitHub release that gpuwheel began becomes public.
  virtual void make_public() {}
  // Removes the temporary files that killed writers left.
  virtual void clear_leftovers() {}
  // Where the object is a file of this machine; empty in other stores.
  virtual Path local_path(const std::string& /*key*/) const { return {}; }
  // Whether a listed object has exactly these bytes.
  virtual bool holds(const Object& object, std::string_view bytes);

  std::optional<std::string> read(const std::string& key, std::uint64_t limit = 256 * mib);
  // Of an object from find(). It reads the object when the store did not tell.
  std::string sha256_of(const Object& object);
};

struct StoreOptions {
  std::string role{};  // S3: assumed with a web identity, in place of any other credentials
  bool public_read = false;
  int tries = 6;                           // of each request
  std::chrono::seconds idle_timeout{120};  // the longest silence of a server
};

// Sends no request and creates nothing.
std::unique_ptr<Store> open_store(const Destination& destination, const StoreOptions& options = {});

}  // namespace gpuwheel::store
