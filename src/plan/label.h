// Templates such as `{backend}torch{torch_minor}`: labels, archive names and the values of variables.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/cell.h"
#include "plan/library.h"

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
// With stand-ins for the facts that only a build knows, and for the commit if none is given.
std::string preview_label(std::string_view pattern, const Cell& cell, const std::string& commit = {});

// The local version of a wheel to which the project gave the local version `own`: `own`, then `label`.
// What `own` says of the backend or of torch is left out where the label says it too.
std::string after_own_local(std::string_view own, const std::string& label);

// Fills in the fields of a cell, of its architectures (`{archs}`, `{gencode}`, ...) and of a library.
std::string expand_fields(std::string_view pattern, const Cell& cell, const Library& library = {});

// Each throws a usage error for a template that could suit no cell.
void check_label(std::string_view pattern);
void check_library_template(std::string_view pattern);
void check_archive_template(std::string_view pattern);
// Throws unless both systems allow the name.
void check_file_name(std::string_view name);

}  // namespace gpuwheel::plan
