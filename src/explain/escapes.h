// A log that was saved as the text of a JSON or Python string, as by an API, a notebook or Docker.
#pragma once

#include <string>
#include <string_view>

namespace gpuwheel::explain {

// Whether the line ends of a log that begins so are written as `\n`. A plain log with Windows paths has
// backslashes that begin no escape.
bool is_escaped(std::string_view start);

// Undoes the escapes of one block after another. An escaped line end becomes a carriage return, so that each
// line keeps the number that it has in the file.
class Unescaper {
 public:
  std::string unescape(std::string_view block);

 private:
  std::string pending_;  // an escape that the last block ended in
};

}  // namespace gpuwheel::explain
