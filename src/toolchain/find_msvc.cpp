#include <algorithm>

#include "base/error.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/registry.h"
#include "toolchain/facts.h"
#include "toolchain/headers.h"
#include "toolchain/search.h"
#include "toolchain/vcvars.h"

namespace gpuwheel::toolchain {
namespace {

constexpr const char* named_msvc = "GPUWHEEL_MSVC";

bool same_windows_path(const Path& a, const Path& b) {
  return lower(a.lexically_normal().string()) == lower(b.lexically_normal().string());
}

void add_studio(VisualStudio studio, Machine& machine) {
  const auto same = [&](const VisualStudio& known) { return same_windows_path(known.root, studio.root); };
  if (is_folder(studio.root) && std::ranges::none_of(machine.studios, same))
    machine.studios.push_back(std::move(studio));
}

void ask_vswhere(const Path& vswhere, const Variables& variables, Machine& machine) {
  // Without `-products *`, vswhere leaves out the Build Tools.
  const std::string answer = ask_tool(
      {vswhere.string(), "-products", "*", "-prerelease", "-all", "-format", "json", "-utf8", "-nologo"},
      variables);
  Value instances;
  try {
    instances = parse_json(decode_text(answer), "vswhere");
  } catch (const Error&) {
    return;  // the usual folders are searched next
  }
  for (const Value& instance : instances.items())
    add_studio({instance["displayName"].text(), Version::leading(instance["installationVersion"].text()),
                instance["installationPath"].text()},
               machine);
}

// A folder such as ...\2022\Community or ...\18\BuildTools.
VisualStudio studio_by_folder(const Path& root) {
  const std::string release = root.parent_path().filename().string();
  int major = Version::leading(release).major();
  if (release == "2019") major = 16;
  if (release == "2022") major = 17;
  return {fmt::format("Visual Studio {} {}", root.filename(), major == 18 ? "2026" : release), {major}, root};
}

void find_studios(const Variables& variables, Machine& machine) {
  const Path installer =
      folder_variable(variables, "ProgramFiles(x86)") / "Microsoft Visual Studio" / "Installer";
  machine.studio_installer = installer / "setup.exe";
  ask_vswhere(installer / "vswhere.exe", variables, machine);
  // A copied or damaged install is unknown to the installer, and may still work.
  std::vector<Path> roots = {folder_variable(variables, "VSINSTALLDIR")};
  for (const char* programs : {"ProgramFiles", "ProgramFiles(x86)"})
    for (const Path& release : list_folder(folder_variable(variables, programs) / "Microsoft Visual Studio"))
      for (const Path& edition : list_folder(release)) roots.push_back(edition);
  for (const Path& root : roots)
    if (!root.empty() && is_file(vcvarsall_of(root))) add_studio(studio_by_folder(root), machine);
}

// Nothing for a toolset that cannot build for x64; an update leaves such empty folders behind.
std::optional<HostCompiler> read_toolset(const Path& folder) {
  const Path cl = folder / "bin" / "Hostx64" / "x64" / "cl.exe";
  const Version version = Version::leading(folder.filename().string());
  if (version.major() != 14 || !is_file(cl)) return std::nullopt;
  HostCompiler toolset{HostCompiler::Kind::msvc, version, cl, cl};
  if (const Path header = folder / "include" / "yvals_core.h"; is_file(header)) {
    const std::string text = read_text(header);
    toolset.min_cuda = parse_stl_cuda_floor(text);
    toolset.min_clang = parse_stl_clang_floor(text);
  }
  if (toolset.min_cuda.empty()) toolset.min_cuda = tabled_min_cuda(version);
  return toolset;
}

// Newest first.
std::vector<HostCompiler> toolsets_in(const Path& root, const std::string& origin) {
  std::vector<HostCompiler> toolsets;
  for (const Path& folder : versioned_entries(root / "VC" / "Tools" / "MSVC", "")) {
    std::optional<HostCompiler> toolset = read_toolset(folder);
    if (!toolset) continue;
    toolset->origin = origin;
    toolsets.push_back(std::move(*toolset));
  }
  return toolsets;
}

void find_studio_toolsets(Machine& machine) {
  for (const VisualStudio& studio : machine.studios) {
    if (!is_file(vcvarsall_of(studio.root))) continue;
    for (HostCompiler& toolset : toolsets_in(studio.root, studio.name)) {
      toolset.studio = studio.root;
      machine.compilers.push_back(std::move(toolset));
    }
  }
}

// A toolset that no search has found is usable only as this shell has set it up.
void find_shell_toolset(const Variables& variables, Machine& machine) {
  std::optional<HostCompiler> active = read_toolset(folder_variable(variables, "VCToolsInstallDir"));
  const auto same = [&](const HostCompiler& known) { return same_windows_path(known.cxx, active->cxx); };
  if (active && variables.get("VSCMD_ARG_TGT_ARCH") == "x64" &&
      std::ranges::none_of(machine.compilers, same)) {
    active->origin = "this shell";
    machine.compilers.push_back(std::move(*active));
  }
}

WindowsSdk read_windows_sdk(const Path& root, const std::string& version) {
  WindowsSdk sdk{Version::leading(version), root};
  const Path include = root / "Include" / version;
  const Path lib = root / "Lib" / version;
  for (const Path& file : {include / "ucrt" / "corecrt.h", include / "um" / "Windows.h",
                           lib / "ucrt" / "x64" / "ucrt.lib", lib / "um" / "x64" / "kernel32.Lib"})
    if (!is_file(file)) sdk.missing.push_back(file.filename().string());
  return sdk;
}

// Newest first.
std::vector<WindowsSdk> windows_sdks_in(const Path& root) {
  std::vector<WindowsSdk> sdks;
  for (const Path& folder : versioned_entries(root / "Include", ""))
    if (const std::string name = folder.filename().string(); name.starts_with("10."))
      sdks.push_back(read_windows_sdk(root, name));
  return sdks;
}

void find_windows_sdks(const Variables& variables, Machine& machine) {
  const Path registered =
      machine_setting(R"(SOFTWARE\WOW6432Node\Microsoft\Windows Kits\Installed Roots)", "KitsRoot10");
  for (const Path& root :
       {registered, folder_variable(variables, "ProgramFiles(x86)") / "Windows Kits" / "10",
        folder_variable(variables, "WindowsSdkDir")}) {
    if (root.empty()) continue;
    const std::vector<WindowsSdk> sdks = windows_sdks_in(root);
    append(machine.windows_sdks, sdks);
    // vcvarsall knows one root only.
    if (!sdks.empty()) break;
  }
}

// A build with some other compiler than the one that the user named would hide the mistake.
void find_named_msvc(const Variables& variables, Machine& machine) {
  const Path root = folder_variable(variables, named_msvc);
  if (root.empty()) return;
  find_portable_msvc(root, named_msvc, machine);
  if (!machine.compilers.empty()) return;
  machine.notes.push_back(
      {"msvc-not-found", Severity::error,
       fmt::format("{} names `{}`, which {}", named_msvc, root,
                   is_folder(root) ? "holds no MSVC toolset for x64" : "is not a folder"),
       fmt::format(R"(name the folder that holds VC\Tools\MSVC\VERSION\bin\Hostx64\x64\cl.exe and )"
                   R"(`Windows Kits\10`, or unset {})",
                   named_msvc)});
}

}  // namespace

void find_portable_msvc(const Path& root, const std::string& origin, Machine& machine) {
  for (HostCompiler& toolset : toolsets_in(root, origin)) {
    toolset.portable = root;
    machine.compilers.push_back(std::move(toolset));
  }
  for (WindowsSdk& sdk : windows_sdks_in(root / "Windows Kits" / "10")) {
    sdk.portable = root;
    machine.windows_sdks.push_back(std::move(sdk));
  }
}

void find_msvc(const Variables& variables, Machine& machine) {
  find_named_msvc(variables, machine);
  const auto named = std::ssize(machine.compilers);
  find_studios(variables, machine);
  find_studio_toolsets(machine);
  find_windows_sdks(variables, machine);
  for (const Path& root : versioned_entries(own_toolkits_folder(), "msvc-"))
    find_portable_msvc(root, "gpuwheel", machine);
  find_shell_toolset(variables, machine);
  std::ranges::stable_sort(machine.compilers.begin() + named, machine.compilers.end(), std::greater{},
                           &HostCompiler::version);
}

}  // namespace gpuwheel::toolchain
