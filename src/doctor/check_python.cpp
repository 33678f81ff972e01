#include <algorithm>

#include "base/error.h"
#include "doctor/checks.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/registry.h"
#include "platform/system.h"
#include "toolchain/search.h"
#include "wheel/dist_info.h"
#include "wheel/label.h"
#include "wheel/metadata.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::doctor {
namespace {

Findings check_python_headers(Os os, const environment::Python& python) {
  if (environment::has_development_files(python)) return {};
  const std::string version = python.version.series.to_string();
  if (os == Os::windows)
    return {{"python-dev-files-missing", Severity::warning,
             fmt::format("`{}` has no Python.h or no import library, as is usual for an embedded Python",
                         python.executable),
             fmt::format("gpuwheel borrows them from another Python {}, which uv downloads if there is none",
                         version)}};
  return {{"python-dev-files-missing", Severity::error,
           fmt::format("`{}` has no Python.h in {}", python.executable, python.include),
           fmt::format("run `sudo apt install python{}-dev`, or your system's equivalent", version)}};
}

// The names that torch's smallest library exports tell, and it takes no import. Nothing on Windows.
std::optional<bool> torch_uses_cxx11_abi(const environment::Torch& torch) {
  const Path library = torch.folder / "lib" / "libc10.so";
  if (!is_file(library)) return std::nullopt;
  return contains(read_file(library, gib), "St7__cxx11");
}

Findings check_cxx11_abi(const environment::Torch& torch, const Variables& variables) {
  const std::optional<bool> abi = torch_uses_cxx11_abi(torch);
  if (!abi) return {};
  Findings findings;
  const std::string said =
      fmt::format("torch {} has the C++11 ABI {}", torch.full_version, *abi ? "on" : "off");
  const std::string other = fmt::format("_GLIBCXX_USE_CXX11_ABI={:d}", !*abi);
  for (const auto& [name, value] : variables.entries()) {
    const bool forced_on = name.ends_with("FORCE_CXX11_ABI") && value == "TRUE" && !*abi;
    if (forced_on || ((name.ends_with("FLAGS") || name == "CMAKE_ARGS") && contains(value, other)))
      findings.push_back({"cxx11-abi-mismatch", Severity::error,
                          fmt::format("{}, but {} says otherwise", said, name),
                          fmt::format("take that setting out of {}", name)});
  }
  for (const Path& package : list_folder(torch.folder.parent_path())) {
    const std::string name = package.stem().string();
    const std::size_t plus = name.find('+');
    if (plus != std::string::npos && wheel::Label::parse(name.substr(plus + 1)).cxx11abi == !*abi)
      findings.push_back({"cxx11-abi-mismatch", Severity::warning,
                          fmt::format("{}, but the installed {} does not", said, name),
                          "install its wheel with the other `cxx11abi` label, or build one"});
  }
  return findings;
}

// 6.0.30 of the file that `link` leads to, libstdc++.so.6.0.30.
Version libstdcxx_version(const Path& link) {
  const std::string name = toolchain::real_path(link).filename().string();
  std::string_view rest = name;
  return consume(rest, "libstdc++.so.") && contains(rest, ".") ? Version::leading(rest) : Version{};
}

// A conda Python loads its own copy, whichever one the compiler linked.
Findings check_libstdcxx(const resolve::Recipe& recipe, const toolchain::HostCompiler& compiler) {
  const Version loaded = libstdcxx_version(recipe.python->base_prefix / "lib" / "libstdc++.so.6");
  if (loaded.empty()) return {};
  const Version linked = libstdcxx_version(trim(toolchain::ask_tool(
      {compiler.cxx.string(), "-print-file-name=libstdc++.so"}, recipe.request.variables)));
  if (linked <= loaded) return {};
  return {{"libstdcxx-too-old", Severity::warning,
           fmt::format("this Python loads libstdc++ {}, and {} links against {}", loaded.to_string(),
                       compiler.name(), linked.to_string()),
           "run `conda install -c conda-forge libstdcxx-ng`, or name an older compiler in CXX"}};
}

bool imports_torch_to_build(const Path& folder) {
  if (!is_file(folder / "setup.py")) return false;
  return std::ranges::any_of(split_lines(read_text(folder / "setup.py")), [](const std::string& line) {
    return line.starts_with("import torch") || line.starts_with("from torch");
  });
}

std::optional<Finding> check_wheel_version(const Path& file, const wheel::WheelName& name) {
  std::string inside;
  try {
    ZipReader zip(file);
    inside = wheel::Metadata(wheel::read_dist_info(zip, "METADATA")).value("Version");
  } catch (const Error&) {
    return std::nullopt;  // `gpuwheel verify` tells what is wrong with a damaged one
  }
  if (wheel::PackageVersion::parse(inside) == wheel::PackageVersion::parse(name.version)) return std::nullopt;
  return Finding{
      "wheel-version-mismatch", Severity::warning,
      fmt::format("{} was only renamed: inside, its version is {}", file.filename(), printable(inside)),
      fmt::format("run `gpuwheel retag \"{}\"`", file)};
}

// For ROCm on Windows, torch turns each space in an include folder into a backslash. A build names such
// folders by their short names (data/python/hip_includes.py), which a volume need not keep.
Findings check_spaces(const resolve::Recipe& recipe) {
  if (recipe.cell.target.os != Os::windows || !recipe.cell.backend.is_rocm() || recipe.cell.torch().empty())
    return {};
  Findings findings;
  const auto check = [&](const Path& folder, const std::string& hint) {
    if (contains(short_spelling(folder).string(), " "))
      findings.push_back(
          {"space-in-path", Severity::error,
           fmt::format("torch cannot build for ROCm in `{}`, which has a space and no short name", folder),
           hint});
  };
  check(gpuwheel_home(), R"(set GPUWHEEL_HOME to a folder without spaces, such as C:\gw)");
  if (recipe.python && recipe.python->torch)
    check(recipe.python->torch->folder,
          "move that environment to a folder without spaces; or give --python a version, and gpuwheel makes "
          "one");
  return findings;
}

}  // namespace

Findings check_python(const resolve::Recipe& recipe) {
  const toolchain::Choice& choice = recipe.choice;
  Findings findings = check_spaces(recipe);
  if (!recipe.python) return findings;
  append(findings, check_python_headers(recipe.cell.target.os, *recipe.python));
  if (recipe.python->torch && !recipe.is_bare())
    append(findings, check_cxx11_abi(*recipe.python->torch, recipe.request.variables));
  if (choice.compiler && !choice.compiler->is_msvc())
    append(findings, check_libstdcxx(recipe, *choice.compiler));
  return findings;
}

Findings check_plain_pip(const Path& folder, const environment::Python& python) {
  Findings findings;
  if (python.torch && python.torch->backend.is_cpu())
    findings.push_back(
        {"torch-cpu-only", Severity::warning,
         fmt::format("the torch of `{}` is a CPU build, and can neither build nor run GPU code",
                     python.executable),
         "install a CUDA or ROCm torch there; or give --torch and --backend, and gpuwheel makes an "
         "environment"});
  if (!imports_torch_to_build(folder)) return findings;
  const Path project = folder / "pyproject.toml";
  const Strings declared =
      is_file(project) ? read_toml(project)["build-system"]["requires"].strings() : Strings{};
  if (std::ranges::count(declared, "torch", wheel::required_project) == 0)
    findings.push_back(
        {"torch-missing-in-build-env", Severity::note,
         "setup.py imports torch without declaring it, so a plain `pip install` of this project fails",
         "gpuwheel provides torch; with pip, install torch first and add --no-build-isolation"});
  return findings;
}

Findings check_wheels(const Path& folder, const std::optional<environment::Python>& python) {
  constexpr std::size_t enough = 50;
  Findings findings;
  Strings foreign;
  std::size_t seen = 0;
  for (const Path& place : {folder, folder / "dist"}) {
    for (const Path& file : list_folder(place)) {
      const std::optional<wheel::WheelName> name = wheel::WheelName::parse(file.filename().string());
      if (!name || ++seen > enough) continue;
      if (const std::optional<Finding> finding = check_wheel_version(file, *name))
        findings.push_back(*finding);
      if (!wheel::fits_platform(*name, {host_os(), host_cpu()}) ||
          (python && !wheel::fits_python(*name, python->version)))
        foreign.push_back(file.filename().string());
    }
  }
  // A maintainer's dist/ holds wheels for many machines.
  if (seen > 0 && foreign.size() == seen)
    findings.push_back(
        {"wheel-wrong-platform", Severity::warning,
         fmt::format("no wheel here installs on {}{}: {} is for another", to_string(host_os()),
                     python ? " with Python " + python->version.to_string() : "", foreign.front()),
         "`gpuwheel pick` finds the wheel that fits, and `gpuwheel build` makes one"});
  return findings;
}

}  // namespace gpuwheel::doctor
