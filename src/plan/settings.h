// How one cell is built: [build], with the project's preset below it and overrides and options above.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "fixes/fix.h"
#include "model/cell.h"
#include "platform/variables.h"

namespace gpuwheel::plan {

// Records hold the numbers, so a new value goes last. `automatic` goes by what the binaries import.
enum class TorchPin { none, minor, exact, automatic };
// As users write them, in that order.
constexpr std::array<std::string_view, 4> torch_pin_names{"none", "minor", "exact", "auto"};

struct Settings {
  std::string label = "{backend}torch{torch_minor}";   // empty for no local version
  std::map<std::string, std::string> env;              // the preset's switches and architectures included
  std::map<std::string, std::string> config_settings;  // for the PEP 517 backend
  Strings requirements;                                // beyond those that the project declares
  std::vector<Path> patches;                           // absolute
  std::vector<Strings> before;
  Strings test;
  Strings test_requirements;
  bool emulate_gpu = true;  // answer the build's GPU queries from the cell's architectures
  Strings skipped_fixes;    // globs for their ids; `*` builds the project as it is
  bool has_preset = false;
  bool slim = true;                 // give the compilers only the declarations that a file can reach
  bool require_device_code = true;  // false for a package that compiles at run time
  TorchPin pin_torch = TorchPin::automatic;
  bool allow_missing_kernels = false;  // the package keeps each GPU from the kernels that it lacks
  bool repair = false;                 // run auditwheel or delvewheel
  Strings repair_exclude;
  std::string torch_index;  // a URL in which `{backend}` may stand; empty to let gpuwheel choose
  std::string torch_links;  // the same for a flat list of files, as for pip's --find-links
  bool allow_unsupported_compiler = false;
};

// Switches the fixes that `glob` names on or off.
void switch_fixes(Settings& settings, const std::string& glob, bool on);
fixes::Target target_of(const Cell& cell, const Settings& settings);

// Whether the variable is a list of flags, which is added to and not replaced.
bool is_flag_list(std::string_view name);
// Sets `settings.env` in `variables`, keeping the flags that are there.
void apply_env(const Settings& settings, Variables& variables);

}  // namespace gpuwheel::plan
