#include "steps/variables.h"

#include "io/secret_variables.h"
#include "io/text_file.h"
#include "source/build_scripts.h"

namespace gpuwheel::steps {
namespace {

Strings influential_variables(const Variables& variables, std::string_view scripts) {
  constexpr std::string_view read_by_tools =
      "CC CXX CL _CL_ LINK _LINK_ *FLAGS CPATH *_INCLUDE_PATH LIBRARY_PATH CMAKE_* SKBUILD_* NVCC_* CUDNN_* "
      "TORCH_* PYTORCH_* SETUPTOOLS_* SOURCE_DATE_EPOCH DIST_EXTRA_CONFIG USE_* WITH_* BUILD_* DEBUG "
      "REL_WITH_DEB_INFO CPP FC AR AS LD STRIP LDSHARED LDCXXSHARED LD_RUN_PATH CUDAARCHS CUDAHOSTCXX "
      "HIPCC_* "
      "AMDGPU_* GPU_ARCHS GPU_TARGETS FORCE_CUDA MAGMA_HOME PKG_CONFIG*";
  constexpr std::string_view of_no_effect =
      "MAX_JOBS NVCC_THREADS CMAKE_BUILD_PARALLEL_LEVEL PATH HOME PWD TMP TEMP TMPDIR _";
  Strings found;
  for (const auto& [name, value] : variables.entries())
    if (!matches_any(upper(name), of_no_effect) &&
        (matches_any(upper(name), read_by_tools) || mentions_variable(scripts, name)))
      found.push_back(fmt::format("{}={}", name, value));
  return found;
}

}  // namespace

CellVariables choose_variables(const Variables& inherited, const Project& project,
                               const plan::Settings& settings) {
  std::vector<Strings> commands = settings.before;
  commands.push_back(settings.test);
  const std::string scripts =
      source::read_command_scripts(project.snapshot.root / project.snapshot.project, commands) +
      project.build_scripts;
  const PassedVariables passed = pass_variables(inherited, scripts);
  CellVariables chosen{passed.variables, passed.variables, influential_variables(passed.variables, scripts)};
  for (const std::string& name : passed.withheld)
    if (!settings.env.contains(name)) chosen.notes.push_back(withheld_note(name));
  for (const auto& [name, value] : settings.env)
    if (is_credential(name, value)) chosen.test.set(name, value);
  return chosen;
}

Strings changed_variables(const Variables& before, const Variables& after) {
  Strings changes;
  for (const auto& [name, value] : after.entries())
    if (before.find(name) != value) changes.push_back(fmt::format("{}={}", name, mask_variable(name, value)));
  return changes;
}

}  // namespace gpuwheel::steps
