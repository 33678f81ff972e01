// Depfiles and /showIncludes: read from a compiler, and written for the build tool.
#pragma once

#include "compile/invocation.h"

namespace gpuwheel::compile {

std::string escape_for_make(std::string_view path);

// The prerequisites of the first rule.
Strings parse_depfile(std::string_view text);
std::string format_depfile(const Depfile& depfile, const Strings& files);

struct IncludeNotes {
  std::string prefix;  // "Note: including file:", in the language of that Visual Studio
  Strings files;
  std::string rest;  // the output without them
};

IncludeNotes parse_include_notes(std::string_view output);
std::string format_include_notes(const std::string& prefix, const Strings& files);

}  // namespace gpuwheel::compile
