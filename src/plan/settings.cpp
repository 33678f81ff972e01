#include "plan/settings.h"

namespace gpuwheel::plan {

void switch_fixes(Settings& settings, const std::string& glob, bool on) {
  std::erase(settings.skipped_fixes, glob);
  if (!on) settings.skipped_fixes.push_back(glob);
}

fixes::Target target_of(const Cell& cell, const Settings& settings) {
  const bool is_cuda = cell.backend.is_cuda();
  return {.os = cell.target.os,
          .torch = cell.torch().release(),
          .cuda = is_cuda ? cell.backend.version : Version(),
          .python = cell.python().series,
          .archs = is_cuda ? cell.archs : Archs(),
          .skipped = settings.skipped_fixes};
}

bool is_flag_list(std::string_view name) {
  return name == "CMAKE_ARGS" || name == "NVCC_APPEND_FLAGS" || name == "NVCC_PREPEND_FLAGS";
}

void apply_env(const Settings& settings, Variables& variables) {
  for (const auto& [name, value] : settings.env) {
    if (is_flag_list(name))
      variables.append_word(name, value);
    else
      variables.set(name, value);
  }
}

}  // namespace gpuwheel::plan
