// RECORD: one row of CSV for each file, with its hash and size.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "platform/hash.h"

namespace gpuwheel::wheel {

struct RecordRow {
  std::string path;
  std::string hash;  // `sha256=` and URL-safe base64; empty in RECORD's own row
  std::string size;

  static RecordRow of(std::string_view path, std::string_view bytes);
  // Nothing when the hash is missing, or weaker than SHA-256.
  std::optional<Hasher::Algorithm> algorithm() const;
  bool has_digest(std::string_view raw_digest) const;
  std::string to_string() const;  // with its line end

  bool operator==(const RecordRow&) const = default;
};

// Throws a usage error.
void read_record(std::string_view text, const std::function<void(RecordRow row)>& visit);

}  // namespace gpuwheel::wheel
