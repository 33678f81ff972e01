#include "build/variables.h"

#include "io/secret_variables.h"
#include "io/text_file.h"
#include "source/build_scripts.h"

namespace gpuwheel::build {
namespace {

bool name_matches(const std::string& name, std::string_view patterns) {
  return matches_any(upper(name), patterns);
}

std::string scripts_of(const Job& job) {
  const source::Snapshot& snapshot = job.run().snapshot;
  std::vector<Strings> commands = job.settings().before;
  commands.push_back(job.settings().test);
  std::string text = source::read_command_scripts(snapshot.root / snapshot.project, commands);
  for (const source::Item& item : snapshot.items)
    if (item.kind == source::Item::Kind::file && source::is_build_script(item.name, snapshot.project))
      text += read_file(item.origin);
  return text;
}

}  // namespace

Variables build_variables(Job& job) {
  const PassedVariables passed = pass_variables(Variables::inherited(), scripts_of(job));
  for (const std::string& name : passed.withheld)
    if (!job.settings().env.contains(name)) job.add_finding(withheld_note(name));
  return passed.variables;
}

Variables test_variables(Job& job) {
  Variables variables = build_variables(job);
  for (const auto& [name, value] : job.settings().env)
    if (is_credential(name, value)) variables.set(name, value);
  return variables;
}

Strings changed_variables(const Variables& before, const Variables& after) {
  Strings changes;
  for (const auto& [name, value] : after.entries())
    if (before.find(name) != value) changes.push_back(fmt::format("{}={}", name, mask_variable(name, value)));
  return changes;
}

Strings influential_variables(const Job& job) {
  const std::string build_scripts = scripts_of(job);
  return influential_variables(pass_variables(Variables::inherited(), build_scripts).variables,
                               build_scripts);
}

Strings influential_variables(const Variables& variables, std::string_view build_scripts) {
  constexpr std::string_view read_by_tools =
      "CC CXX CL _CL_ LINK _LINK_ *FLAGS CPATH *_INCLUDE_PATH LIBRARY_PATH CMAKE_* SKBUILD_* NVCC_* CUDNN_* "
      "TORCH_* PYTORCH_* SETUPTOOLS_* SOURCE_DATE_EPOCH DIST_EXTRA_CONFIG USE_* WITH_*";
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
