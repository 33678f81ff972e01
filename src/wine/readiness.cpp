#include "wine/readiness.h"

#include <algorithm>

#include "io/home.h"
#include "toolchain/choice.h"
#include "toolchain/facts.h"
#include "toolchain/search.h"

namespace gpuwheel::wine {
namespace {

constexpr int oldest_wine = 8;

std::vector<Path> toolsets_below(const Path& root) {
  return root.empty() ? std::vector<Path>()
                      : toolchain::versioned_entries(root / "VC" / "Tools" / "MSVC", "");
}

Path named_msvc() {
  return toolchain::folder_variable(Variables::inherited(), "GPUWHEEL_MSVC");
}

std::optional<Finding> missing_msvc() {
  if (!named_msvc().empty() && toolsets_below(named_msvc()).empty())
    return Finding{"msvc-not-found", Severity::error,
                   fmt::format("GPUWHEEL_MSVC names `{}`, which holds no MSVC toolset", named_msvc()),
                   "name the folder that holds VC/Tools/MSVC and `Windows Kits/10`, or unset GPUWHEEL_MSVC"};
  if (!find_toolsets().empty()) return std::nullopt;
  return Finding{"msvc-not-found", Severity::error,
                 "Windows cells need Microsoft's C++ compiler, and none is installed",
                 "run `gpuwheel toolkit install msvc`, or name a copy that you have in GPUWHEEL_MSVC"};
}

// Only gpuwheel.exe can ask such a toolkit for its version and its limits.
bool may_have_toolkit(const Cell& cell, const toolchain::Request& request) {
  // `env` may name one with a path of Windows.
  return !cell.interpreter().empty() ||
         contains(request.variables.get("CUDA_PATH") + request.variables.get("CUDA_HOME"), ":") ||
         !named_toolkits(request.variables).empty() ||
         !toolchain::versioned_entries(home_under_wine() / "toolkits",
                                       fmt::format("cu{}", cell.backend.version.major()))
              .empty();
}

// The errors that gpuwheel.exe would find only after Python and torch have been downloaded.
Findings misfits(const Cell& cell, toolchain::Request request) {
  toolchain::Machine machine{.os = Os::windows, .windows_sdks = {toolchain::WindowsSdk()}, .is_wine = true};
  for (const Path& folder : find_toolsets()) {
    const Version version = Version::leading(folder.filename().string());
    machine.compilers.push_back({.kind = toolchain::HostCompiler::Kind::msvc,
                                 .version = version,
                                 .min_cuda = toolchain::tabled_min_cuda(version)});
  }
  if (may_have_toolkit(cell, request)) request.backend = {};
  Findings errors = toolchain::choose(machine, request).findings;
  std::erase_if(errors, [](const Finding& finding) { return finding.severity != Severity::error; });
  for (Finding& error : errors) {
    // `toolkit install` would give the toolkit for Linux.
    if (error.id == "cuda-not-found")
      error.hint =
          fmt::format("name a CUDA {} for Windows in GPUWHEEL_CUDA_ROOTS{}", cell.backend.version.to_string(),
                      toolchain::may_install(request) ? "" : ", or unset GPUWHEEL_INSTALL_TOOLKITS");
  }
  return errors;
}

}  // namespace

std::vector<Path> named_toolkits(const Variables& variables) {
  std::vector<Path> roots;
  for (const char* name : {"GPUWHEEL_CUDA_ROOTS", "CUDA_HOME", "CUDA_PATH"})
    for (const Path& root : variables.folders(name))
      if (is_file(root / "bin" / "nvcc.exe")) roots.push_back(root);
  return roots;
}

Path wine_program() {
  for (const char* name : {"wine", "wine64"})
    if (const std::optional<Path> program = find_program(name, Variables::inherited())) return *program;
  return {};
}

// It must be of the same release as `wine`.
Path server_program() {
  const Path beside = wine_program().parent_path() / "wineserver";
  return is_executable(beside) ? beside : find_program("wineserver", Variables::inherited()).value_or("");
}

Path find_gpuwheel_exe() {
  const Path named = variable("GPUWHEEL_EXE");
  const Path program =
      named.empty() ? own_executable().parent_path() / "gpuwheel.exe" : std::filesystem::absolute(named);
  return is_file(program) ? program : Path();
}

std::string wine_version() {
  static const std::string version = [] {
    if (wine_program().empty()) return std::string();
    // `wine-8.0 (Debian 8.0~repack-4)`
    const std::string banner =
        toolchain::ask_tool({wine_program().string(), "--version"}, Variables::inherited());
    return Version::leading(banner.substr(banner.find('-') + 1)).to_string();
  }();
  return version;
}

std::vector<Path> find_toolsets() {
  std::vector<Path> toolsets = toolsets_below(named_msvc());
  for (const Path& root : toolchain::versioned_entries(home_under_wine() / "toolkits", "msvc-"))
    append(toolsets, toolsets_below(root));
  return toolsets;
}

Findings find_missing_programs() {
  Findings missing;
  const auto add = [&](const std::string& message, const std::string& hint) {
    missing.push_back({"wine-not-ready", Severity::error, message, hint});
  };
  const std::string install =
      "install Wine 8 or newer, as with `sudo apt install wine wine64 wine64-preloader winbind`";
  if (host_cpu() != "x86_64")
    add("Windows cells cannot be built on " + host_cpu(), "build them on an x86-64 machine");
  else if (wine_version().empty() || server_program().empty())
    add("Windows cells are built under Wine, and Wine is not installed", install);
  else if (Version::leading(wine_version()).major() < oldest_wine)
    add(fmt::format("Wine {} is too old to build Windows cells", wine_version()), install);
  if (find_gpuwheel_exe().empty())
    add(variable("GPUWHEEL_EXE").empty()
            ? fmt::format("Windows cells need gpuwheel.exe, and `{}` has none",
                          own_executable().parent_path())
            : fmt::format("GPUWHEEL_EXE names `{}`, which is no file", variable("GPUWHEEL_EXE")),
        "gpuwheel's wheel and archive for Linux hold it; or name the gpuwheel.exe of this version in "
        "GPUWHEEL_EXE");
  return missing;
}

Findings find_missing(const Cell& cell, const toolchain::Request& request) {
  if (cell.backend.is_rocm())
    return {{"rocm-not-found", Severity::error, "gpuwheel does not run AMD's compiler under Wine",
             "build the ROCm cells for Windows on Windows"}};
  Findings missing = find_missing_programs();
  if (const std::optional<Finding> msvc = missing_msvc())
    missing.push_back(*msvc);
  else
    append(missing, misfits(cell, request));
  return missing;
}

}  // namespace gpuwheel::wine
