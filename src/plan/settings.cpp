#include "plan/settings.h"

namespace gpuwheel::plan {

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
