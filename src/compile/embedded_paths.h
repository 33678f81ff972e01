// Which folders' paths went into an object. The object is reused only where the compiler would write those
// paths the same way again; the other folders are free to move.
#pragma once

#include <set>

#include "compile/inputs.h"
#include "compile/preprocessed.h"

namespace gpuwheel::compile {

struct EmbeddedPaths {
  // For each of Key::folders: its item of Key::spellings if the object may hold that path, else empty.
  Strings spellings;
  bool has_real_paths = false;  // the path map missed some, so the folders themselves must not move either
};

// What can be told from a compile's texts alone.
struct PathsInText {
  bool has_real_paths = false;
  std::optional<std::set<std::string>> file_names;  // that end a string; nothing when any path may be there
};

// After a compile in the folder `scratch`.
PathsInText find_paths_in_text(const Invocation& invocation, std::string_view object,
                               Preprocessed& preprocessed, const Path& scratch);
EmbeddedPaths embedded_paths_of(const PathsInText& paths, const Inputs& inputs, const Key& key);

// The first of `folders` that an object holds, and that `key` has otherwise. Empty when there is none.
std::string find_moved_folder(const EmbeddedPaths& embedded, const Strings& folders, const Inputs& inputs,
                              const Key& key);

// Whether a build in another work folder could not reuse the object.
bool is_bound_to_work_folder(const EmbeddedPaths& embedded, const Invocation& invocation);

}  // namespace gpuwheel::compile
