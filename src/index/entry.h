// One published wheel, and where it lies.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "wheel/name.h"

namespace gpuwheel::index {

// Beside a wheel lie its METADATA (PEP 658) and, while it is yanked, the reason.
constexpr const char* metadata_suffix = ".metadata";
constexpr const char* yank_suffix = ".yanked";
constexpr const char* catalog_key = "gpuwheel-index.json";

// Among several labels an installer takes the one that sorts highest, so each variant is an index.
struct Variant {
  std::string backend;  // `cu130`; empty when the wheel does not say
  std::string torch;    // `2.11`; likewise

  // From the label, then from gpuwheel's record of the build, then from the torch that METADATA pins.
  static Variant of(const wheel::WheelName& name, std::string_view metadata, const Value& record = {});
  // Nothing when `key` is not where key_of() would put a wheel.
  static std::optional<Variant> of_key(std::string_view key);
  // `cu130/torch2.11/`, with `any` for what is not known.
  std::string folder() const;
  std::string key_of(const wheel::WheelName& name) const;

  auto operator<=>(const Variant&) const = default;
};

struct Entry {
  std::string key;
  Variant variant;
  wheel::WheelName name;
  std::string link;  // from its project's page
  std::uint64_t size = 0;
  std::string sha256{};           // empty when not known
  std::string metadata_sha256{};  // empty without that file
  std::string requires_python{};
  std::optional<std::string> yanked{};
  std::string stamp{};    // of the wheel and the files beside it, when the rest was read from them
  Strings device_code{};  // empty when not known

  // The catalog holds neither of the next two.
  std::string damage{};            // why the wheel cannot be read, which keeps it off the pages
  std::string missing_metadata{};  // its METADATA, where the file beside the wheel does not hold that

  std::string project() const;
  void set_metadata(std::string_view metadata);
};

using Entries = std::vector<Entry>;
using EntriesByKey = std::map<std::string, Entry>;

// The catalog saves reading every wheel's facts again. The store's listing stays the truth.
std::string write_catalog(const Entries& entries);
// A damaged catalog is empty. A catalog of a newer format throws.
Entries read_catalog(std::string_view text);

std::string write_yank(std::string_view reason);
std::string read_yank(std::string_view text);

}  // namespace gpuwheel::index
