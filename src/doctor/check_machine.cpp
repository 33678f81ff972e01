#include <algorithm>

#include "base/units.h"
#include "doctor/checks.h"
#include "io/knowledge.h"
#include "io/own_uv.h"
#include "io/staged.h"
#include "io/uv.h"
#include "platform/files.h"
#include "platform/memory.h"
#include "platform/registry.h"
#include "toolchain/facts.h"

namespace gpuwheel::doctor {
namespace {

Path home_or_its_parent() {
  Path folder = gpuwheel_home();
  while (status_of(folder).kind == FileStatus::Kind::missing && folder.has_relative_path())
    folder = folder.parent_path();
  return folder;
}

Findings check_home() {
  try {
    const StagedFile never_kept(home_or_its_parent() / "probe");
  } catch (const Error& error) {
    if (error.id() != "disk-full")
      return {{"home-not-writable", Severity::error,
               fmt::format("gpuwheel cannot keep its files in `{}`: {}", gpuwheel_home(), error.cause()),
               "set GPUWHEEL_HOME to a folder that you may write to"}};
  }
  return {};
}

Findings check_uv() {
  if (find_uv()) return {};
  const std::string message = "uv, which makes the environments of a build, is not found";
  const std::string reason = why_uv_download_is_forbidden();
  if (reason.empty())
    return {{"uv-missing", Severity::note, message, "`gpuwheel build` downloads it by itself"}};
  return {
      {"uv-missing", Severity::warning, fmt::format("{}: {}", message, reason), std::string(how_to_get_uv)}};
}

bool any_runs_on(const Archs& archs, const Arch& gpu) {
  return std::ranges::any_of(archs, [&](const Arch& arch) {
    return machine_code_runs_on(arch, gpu) || (arch.ptx && ptx_runs_on(arch, gpu));
  });
}

std::string gpu_label(const toolchain::Gpu& gpu) {
  return fmt::format("this machine's {} ({})", gpu.name.empty() ? "GPU" : gpu.name, gpu.arch.to_string());
}

std::optional<Finding> check_gpu(const toolchain::Gpu& gpu, const resolve::Recipe& recipe) {
  const toolchain::Choice& choice = recipe.choice;
  const Cell& cell = recipe.cell;
  if (choice.rocm && !choice.rocm->blas_targets.empty() &&
      !includes(choice.rocm->blas_targets, gpu.arch.code_name()))
    return Finding{
        "rocm-arch-unsupported", Severity::warning,
        fmt::format("the rocBLAS of {} has no kernels for {}", choice.rocm->name(), gpu_label(gpu)),
        fmt::format("AMD's pip SDK has them for more GPUs, as `rocm[libraries,device-{}]`",
                    gpu.arch.code_name())};
  if (!cell.archs.empty() && !any_runs_on(cell.archs, gpu.arch))
    return Finding{"no-kernel-image", Severity::warning,
                   fmt::format("code for {} does not run on {}", join_words(to_strings(cell.archs), "and"),
                               gpu_label(gpu)),
                   "to use the wheel here, add `--arch native`"};
  // Any other torch may hold what its maker chose.
  if (!cell.backend.is_cuda() || compatibility().find_torch(cell.torch().release()) == nullptr)
    return std::nullopt;
  const Archs official =
      compatibility().official_archs(cell.torch().release(), cell.backend, cell.target.cpu);
  if (official.empty() || any_runs_on(official, gpu.arch)) return std::nullopt;
  return Finding{"no-kernel-image", Severity::warning,
                 fmt::format("the official torch {} for {} has no code for {}", cell.torch().to_string(),
                             cell.backend.to_string(), gpu_label(gpu)),
                 "to use the wheel here, choose another --backend or --torch"};
}

Findings check_msbuild_files(const resolve::Recipe& recipe) {
  const toolchain::Choice& choice = recipe.choice;
  const Variables& variables = recipe.request.variables;
  if (!contains(variables.get("CMAKE_GENERATOR") + variables.get("CMAKE_ARGS"), "Visual Studio")) return {};
  const std::string props = fmt::format("CUDA {}.props", choice.cuda->version.series().to_string());
  Path folder;
  for (const Path& version : list_folder(choice.compiler->studio / "MSBuild" / "Microsoft" / "VC")) {
    folder = version / "BuildCustomizations";
    if (is_file(folder / props)) return {};
  }
  return {{"cuda-vs-integration-missing", Severity::error,
           fmt::format("CMake is told to use MSBuild, and {} has no `{}`", choice.compiler->origin, props),
           fmt::format("unset CMAKE_GENERATOR, and gpuwheel uses Ninja; or copy the files of `{}` to `{}`",
                       choice.cuda->root / "extras" / "visual_studio_integration" / "MSBuildExtensions",
                       folder.empty() ? Path("BuildCustomizations") : folder)}};
}

Findings check_developer_prompt(const Variables& variables) {
  constexpr const char* hint =
      "gpuwheel sets this up by itself; for other tools, use `gpuwheel run -- COMMAND`";
  const std::string arch = variables.get("VSCMD_ARG_TGT_ARCH");
  if (arch.empty()) {
    if (find_program("cl", variables)) return {};
    return {{"msvc-env-not-activated", Severity::note, "this shell has no cl.exe on its PATH", hint}};
  }
  Findings findings;
  if (arch != "x64" || variables.get("VSCMD_ARG_HOST_ARCH") == "x86")
    findings.push_back(
        {"msvc-wrong-host-arch", Severity::warning,
         fmt::format("this developer prompt has the {} tools, and GPU code needs those for x64",
                     arch == "x64" ? "32-bit" : arch),
         hint});
  if (variables.get("DISTUTILS_USE_SDK").empty())
    findings.push_back({"distutils-use-sdk-unset", Severity::warning,
                        "torch refuses to build in a developer prompt without DISTUTILS_USE_SDK=1", hint});
  return findings;
}

}  // namespace

Findings check_gpus(const toolchain::MachineGpus& gpus, const resolve::Recipe& recipe) {
  const Backend& backend = recipe.cell.backend;
  if (backend.is_cpu()) return {};
  Findings findings;
  const Version needed = Version::leading(
      toolchain::toolchain_facts()["cuda"]["drivers"][std::to_string(backend.version.major())].text());
  if (backend.is_cuda() && !gpus.nvidia_driver.empty() && gpus.nvidia_driver < needed)
    findings.push_back(
        {"driver-too-old", Severity::warning,
         fmt::format("CUDA {} needs driver {} or newer to run, and this machine has {}",
                     backend.version.major(), needed.to_string(), gpus.nvidia_driver.to_string()),
         "the build needs no driver; to use the wheel here, update it or choose an older --backend"});
  for (const toolchain::Gpu& gpu : gpus.gpus)
    if (gpu.arch.is_amd() == backend.is_rocm())
      if (const std::optional<Finding> finding = check_gpu(gpu, recipe)) findings.push_back(*finding);
  return findings;
}

Findings check_toolkit(const resolve::Recipe& recipe) {
  const toolchain::Machine& machine = *recipe.machine;
  const toolchain::Choice& choice = recipe.choice;
  if (machine.os != Os::windows) return {};
  if (choice.cuda && choice.compiler) return check_msbuild_files(recipe);
  if (!choice.rocm || choice.rocm->kind != toolchain::RocmSdk::Kind::hip_sdk || recipe.cell.is_library())
    return {};
  const Strings missing = toolchain::packages_missing_in(
      *choice.rocm, toolchain::words_of(toolchain::toolchain_facts()["rocm"]["pytorch-packages"]));
  if (missing.empty()) return {};
  return {{"rocm-package-missing", Severity::warning,
           fmt::format("{} lacks {}, which PyTorch needs", choice.rocm->name(), join_words(missing, "and")),
           toolchain::rocm_advice(machine, recipe.cell.backend, missing)}};
}

Resources measure_resources() {
  std::error_code unknown;  // it then reports the largest number
  return {std::filesystem::space(home_or_its_parent(), unknown).available, available_memory()};
}

Findings check_resources(const Resources& resources) {
  // A CUDA torch takes about 5 GiB of disk, and one file that includes torch/extension.h 2.6 GiB of memory.
  Findings findings;
  if (resources.free_disk < 10 * gib)
    findings.push_back(
        {"disk-full", resources.free_disk < 200 * mib ? Severity::error : Severity::warning,
         fmt::format("only {} of disk is free for gpuwheel's files; a CUDA torch and a large build take "
                     "about 10 GiB",
                     format_size(resources.free_disk)),
         "free some space, or move those files with GPUWHEEL_HOME"});
  if (resources.free_memory < 3 * gib)
    findings.push_back({"out-of-memory", Severity::warning,
                        fmt::format("only {} of memory is free, and one CUDA file can need 4 GiB",
                                    format_size(resources.free_memory)),
                        "close other programs, or add swap space"});
  if (host_os() == Os::windows && !is_ascii(gpuwheel_home().string()))
    findings.push_back(
        {"text-encoding", Severity::warning,
         fmt::format("nvcc may fail in `{}`, which is not ASCII and has no short name", gpuwheel_home()),
         R"(set GPUWHEEL_HOME to a plain folder, such as C:\gw)"});
  return findings;
}

Findings check_shell(const toolchain::Machine& machine, const toolchain::MachineGpus& gpus,
                     const Variables& variables) {
  Findings findings;
  if (machine.os == Os::windows && !machine.compilers.empty()) findings = check_developer_prompt(variables);
  if (gpus.gpus.empty() &&
      (variables.get("TORCH_CUDA_ARCH_LIST") + variables.get("PYTORCH_ROCM_ARCH")).empty())
    findings.push_back({"arch-list-empty", Severity::note,
                        "no GPU is visible and TORCH_CUDA_ARCH_LIST is not set",
                        "gpuwheel sets it; other tools end in an IndexError without it"});
  append(findings, check_home());
  append(findings, check_uv());
  if (!find_program("ninja", variables))
    findings.push_back({"ninja-missing", Severity::note, "ninja is not on PATH",
                        "gpuwheel brings its own; for torch's just-in-time builds, run `pip install ninja`"});
  return findings;
}

}  // namespace gpuwheel::doctor
