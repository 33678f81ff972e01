// Saves the preprocessor's passes for the device when only the Python or the list of architectures is new.
//
// An entry of the cache remembers what each pass gave. A later compile takes the entry's word for the device
// if all files but Python's are the same, and the pass for the host gives the same text again. That one pass
// shows whether the new Python or list reaches the kept code.
#pragma once

#include <map>
#include <string>

#include "base/value.h"
#include "compile/key.h"

namespace gpuwheel::compile {

// What a file stands for in the keys of the stages that read it. See SlimText.
struct FileMeaning {
  std::string digest;
  std::string loose_digest{};  // empty when there is none
  std::string places{};
};

using Passes = std::map<std::string, FileMeaning>;  // by name_of_pass()

// The same for each Python and list of architectures. `argv` is the preprocessor's.
std::string name_of_pass(const Strings& argv);

// The key under which compiles meet that differ only in those two things.
std::string key_of_passes(const Invocation& invocation, const Key& key);

// Whether the project's text names a macro of Python's or the list of architectures. Such a text could use
// that macro for the device alone, which the pass for the host would not show.
bool names_python_or_all_architectures(std::string_view text);

Value to_value(const Passes& passes);
Passes passes_from(const Value& value);

}  // namespace gpuwheel::compile
