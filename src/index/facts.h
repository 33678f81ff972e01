// What `publish` learnt of a file. The facts lie beside the file, as `NAME.HASH.json`. With the start of the
// file's SHA-256 in that name, a listing alone shows whether the facts are about the bytes that are there
// now.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::index {

struct FileFacts {
  std::string metadata_sha256{};  // of a wheel's METADATA; empty for other files
  Strings device_code{};          // `sm_89`, `sm_90 PTX`
  Strings built_from{};           // the digests of sources that `publish --built-from` was given

  // Damaged facts are empty.
  static FileFacts parse(std::string_view text);
  std::string to_string() const;
};

std::string facts_key(const std::string& key, std::string_view sha256);
// The key of the file that the facts under `key` are about; empty for any other key.
std::string subject_of_facts(std::string_view key);

}  // namespace gpuwheel::index
