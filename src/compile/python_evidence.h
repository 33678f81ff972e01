// Evidence that an object does not depend on the Python whose headers its source includes.
// docs/compiling.md gives the argument.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel::compile {

struct Evidence {
  // Of all declarations that have nothing to do with Python. Two compiles with the same key and the same
  // digest give the same object. Empty when the source may depend on Python.
  std::string digest;
  std::string why_not;  // why the digest is empty
  std::string library;  // python312.lib, if the text asks the linker for it
  Strings files;        // that the text was made of
};

struct HeaderFolders {
  std::string python;
  Strings torch;    // the folders of torch's headers and pybind11's, within which Python may be used
  Strings movable;  // whose names in __FILE__ do not count
  bool macros_remain = true;  // false for nvcc, which compiles the preprocessed text
};

// Examines the text of one pass of the preprocessor.
Evidence examine_preprocessed(std::string_view text, const HeaderFolders& folders);

// Whether an object defines or needs any symbol of Python's or pybind11's.
bool names_python(std::string_view object);

}  // namespace gpuwheel::compile
