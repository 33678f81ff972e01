#include "build/variables.h"

#include "base/secrets.h"

namespace gpuwheel::build {
namespace {

bool name_matches(const std::string& name, std::string_view patterns) {
  return matches_any(upper(name), patterns);
}

}  // namespace

Variables build_variables() {
  Variables variables = Variables::inherited();
  for (const auto& entry : variables.entries())
    if (name_matches(
            entry.first,
            "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_ACCESS_KEY_ID AWS_WEB_IDENTITY_TOKEN_FILE GH_TOKEN "
            "GITHUB_TOKEN ACTIONS_ID_TOKEN_* ACTIONS_RUNTIME_TOKEN TWINE_* UV_PUBLISH_*"))
      variables.unset(entry.first);
  return variables;
}

Strings changed_variables(const Variables& before, const Variables& after) {
  Strings changes;
  for (const auto& [name, value] : after.entries())
    if (before.find(name) != value) changes.push_back(fmt::format("{}={}", name, mask_variable(name, value)));
  return changes;
}

Strings influential_variables(const Variables& variables, std::string_view build_scripts) {
  constexpr std::string_view read_by_tools =
      "CC CXX CL _CL_ LINK _LINK_ *FLAGS CPATH *_INCLUDE_PATH LIBRARY_PATH CMAKE_* SKBUILD_* NVCC_* CUDNN_* "
      "TORCH_* PYTORCH_* SETUPTOOLS_* SOURCE_DATE_EPOCH DIST_EXTRA_CONFIG";
  constexpr std::string_view of_no_effect =
      "MAX_JOBS NVCC_THREADS CMAKE_BUILD_PARALLEL_LEVEL PATH HOME PWD TMP TEMP TMPDIR _";
  Strings found;
  for (const auto& [name, value] : variables.entries())
    if (!name_matches(name, of_no_effect) &&
        (name_matches(name, read_by_tools) || mentions_variable(build_scripts, name)))
      found.push_back(fmt::format("{}={}", name, value));
  return found;
}

}  // namespace gpuwheel::build
