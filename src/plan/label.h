// The local version of a wheel, from a template such as `{backend}torch{torch_minor}`.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/cell.h"

namespace gpuwheel::plan {

// What a cell alone does not tell. The functions are called only if the template needs them.
struct LabelFacts {
  std::function<bool()> cxx11abi;
  std::function<std::string()> commit;
  std::string date;  // 20260318
};

// Without the `+`; empty for an empty template. Throws a usage error for an unknown field, or for a
// result that is no local version.
std::string expand_label(std::string_view pattern, const Cell& cell, const LabelFacts& facts);

}  // namespace gpuwheel::plan
