#include "plan/build_env.h"

#include <algorithm>

#include "io/knowledge.h"
#include "plan/archs.h"
#include "plan/label.h"

namespace gpuwheel::plan {
namespace {

std::string with_archs(std::string_view pattern, Cell cell, const Archs& archs) {
  cell.archs = archs;
  return expand_fields(pattern, cell);
}

// With an empty list torch would ask the GPUs. A chip's `a` form compiles whatever its `f` form does.
Arch companion_for(const Arch& arch, const Archs& accepted, const Backend& backend) {
  Arch best = accepted.front();
  for (const Arch& candidate : accepted) {
    const bool below = candidate.sm < arch.sm && candidate.suffix == '\0';
    const bool same_chip = candidate.sm == arch.sm && candidate.suffix == 'a';
    if ((below || same_chip) && toolkit_compiles(backend, candidate)) best = candidate;
  }
  return best;
}

// torch stops at an item that it does not know, so such architectures reach nvcc as flags.
void add_cuda_archs(Cell& cell, bool project_makes_flags, Env& env, Findings& notes) {
  const Archs accepted = compatibility().accepted_archs(cell.torch().release());
  Archs listed;
  Archs flagged;
  for (const Arch& arch : cell.archs)
    (std::ranges::count(accepted, Arch{arch.sm, arch.suffix}) > 0 ? listed : flagged).push_back(arch);
  if (!flagged.empty() && !project_makes_flags) {
    env["NVCC_APPEND_FLAGS"] = with_archs("{gencode}", cell, flagged);
    std::string message =
        fmt::format("torch {} does not take {} in TORCH_CUDA_ARCH_LIST, so nvcc gets it directly",
                    cell.torch().to_string(), join_words(to_strings(flagged), "or"));
    if (listed.empty()) {
      listed.push_back(companion_for(flagged.front(), accepted, cell.backend));
      cell.archs.push_back(listed.front());
      cell.archs = tidy(cell.archs);
      message += fmt::format("; {} is added, as the list may not be empty", listed.front().to_string());
    }
    notes.push_back({"arch-by-flag", Severity::note, message});
  }
  env["TORCH_CUDA_ARCH_LIST"] = with_archs("{archs}", cell, listed);
  env["CUDAARCHS"] = expand_fields("{archs_cmake}", cell);
}

void add_rocm_archs(const Cell& cell, Env& env) {
  env["PYTORCH_ROCM_ARCH"] = expand_fields("{archs}", cell);
  // CMake has no variable like CUDAARCHS for HIP; scikit-build and its kin pass CMAKE_ARGS on.
  Strings definitions;
  for (const auto& [name, value] : cmake_arch_variables(cell))
    definitions.push_back(fmt::format("-D{}={}", name, value));
  env["CMAKE_ARGS"] = join(definitions, " ");
}

void lay_over(Env& env, const std::string& name, const std::string& value, Os os) {
  if (os == Os::windows)
    std::erase_if(
        env, [&](const auto& entry) { return entry.first != name && upper(entry.first) == upper(name); });
  env[name] = is_flag_list(name) && env.contains(name) ? env[name] + " " + value : value;
}

}  // namespace

Strings arch_variables(const Backend& backend, const Preset* preset) {
  if (backend.is_cpu()) return {};
  Strings names{backend.is_cuda() ? "TORCH_CUDA_ARCH_LIST" : "PYTORCH_ROCM_ARCH"};
  for (const auto& [name, value] : preset != nullptr ? preset->env(backend) : Env{})
    if (value.starts_with("{archs") && value.ends_with('}')) names.push_back(name);
  return names;
}

Env wheel_env(Cell& cell, const Preset* preset, const Env& user, Findings& notes) {
  Env env{{"FORCE_CUDA", cell.backend.is_cpu() ? "0" : "1"}};
  if (cell.backend.is_cuda())
    add_cuda_archs(cell, preset != nullptr && !preset->cuda.targets.empty(), env, notes);
  if (cell.backend.is_rocm()) add_rocm_archs(cell, env);
  for (const auto& [name, pattern] : preset != nullptr ? preset->env(cell.backend) : Env{})
    lay_over(env, name, expand_fields(pattern, cell), cell.target.os);
  for (const auto& [name, value] : user) lay_over(env, name, value, cell.target.os);
  return env;
}

Env cmake_arch_variables(const Cell& cell) {
  if (cell.backend.is_cpu()) return {};
  const std::string list = expand_fields("{archs_cmake}", cell);
  if (cell.backend.is_cuda()) return {{"CMAKE_CUDA_ARCHITECTURES", list}};
  // GPU_TARGETS is for find_package(hip), the only way on Windows.
  return {{"CMAKE_HIP_ARCHITECTURES", list}, {"GPU_TARGETS", list}};
}

}  // namespace gpuwheel::plan
