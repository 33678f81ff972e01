// The object cache: what the launcher keeps in the engine's store, and where that store lies.
#pragma once

#include "compile/embedded_paths.h"
#include "compile/inputs.h"
#include "compile/passes.h"

namespace gpuwheel::compile {

// All that is stored of one compile, apart from its object.
struct Entry {
  Strings folders;  // Key::folders as they were, to respell the paths in warnings
  Inputs inputs;
  std::string object;  // its digest
  std::string out;
  std::string err;
  std::string note_prefix;  // of /showIncludes
  EmbeddedPaths embedded;
  Passes passes;          // empty when no other compile may rely on them
  std::string arguments;  // the digest of that field of the key
};

std::string format_entry(const Entry& entry);
Entry parse_entry(std::string_view text);

// GPUWHEEL_CACHE_DIR, else a folder in gpuwheel's home.
Path cache_folder();
// GPUWHEEL_CACHE_SIZE, else 10 GiB.
std::uint64_t cache_limit();

}  // namespace gpuwheel::compile
