#include "toolchain/vcvars.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/code_page.h"
#include "platform/process.h"

namespace gpuwheel::toolchain {
namespace {

constexpr int vcvars_format = 1;

// Paths travel in variables, so that the file is ASCII. Only `cmd /u` prints any other text faithfully.
constexpr std::string_view vcvars_script =
    "@echo off\r\n"
    "call \"%GPUWHEEL_VCVARSALL%\" x64 %GPUWHEEL_SDK% -vcvars_ver=%GPUWHEEL_TOOLSET%\r\n"
    "\"%SystemRoot%\\System32\\cmd.exe\" /d /u /c set > \"%GPUWHEEL_VARIABLES%\"\r\n";

const Strings& folder_lists() {
  static const Strings names = {"PATH", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH"};
  return names;
}

bool is_developer_variable(const std::string& name) {
  const auto matches = [&](const char* pattern) { return glob_match(pattern, upper(name)); };
  return std::ranges::any_of(
      std::initializer_list<const char*>{"VSCMD_*", "__VSCMD_*", "VCTOOLS*", "V?INSTALLDIR",
                                         "VCIDEINSTALLDIR", "VS??0COMNTOOLS", "VISUALSTUDIOVERSION",
                                         "DEVENVDIR", "WINDOWSSDK*", "WINDOWSLIBPATH", "UCRTVERSION",
                                         "UNIVERSALCRTSDKDIR", "PLATFORM"},
      matches);
}

void unset_developer_variables(Variables& variables) {
  for (const auto& [name, value] : variables.entries())
    if (is_developer_variable(name)) variables.unset(name);
}

// What the script starts from. A short PATH keeps it within cmd.exe's 8191 characters, and makes its result
// independent of the shell.
Variables bare_shell(const Variables& variables) {
  Variables bare = variables;
  // A user may set VCToolsVersion outside any prompt, and then it would not count as set by the script.
  unset_developer_variables(bare);
  for (const std::string& name : folder_lists()) bare.unset(name);
  bare.set("PATH", fmt::format(R"({0}\System32;{0};{0}\System32\Wbem;{0}\System32\WindowsPowerShell\v1.0)",
                               variables.get("SystemRoot")));
  bare.set("VSCMD_SKIP_SENDTELEMETRY", "1");
  return bare;
}

// The script's exit status means nothing, so it is judged by what it set. Empty when all is well.
std::string activation_fault(const Value& added, const HostCompiler& toolset, const WindowsSdk& sdk) {
  Variables set(Os::windows);
  add_variables(added, set);
  const auto holds = [&](std::string_view list, std::string_view file) {
    return std::ranges::any_of(set.folders(list), [&](const Path& folder) { return is_file(folder / file); });
  };
  if (Version::leading(set.get("VCToolsVersion")) != toolset.version)
    return fmt::format("it set VCToolsVersion to `{}`", set.get("VCToolsVersion"));
  if (set.get("VSCMD_ARG_TGT_ARCH") != "x64")
    return fmt::format("it set the target to `{}`, not x64", set.get("VSCMD_ARG_TGT_ARCH"));
  if (!holds("PATH", "cl.exe")) return "it put no cl.exe on PATH";
  if (!holds("INCLUDE", "corecrt.h") || !holds("LIB", "kernel32.lib"))
    return fmt::format("it did not find Windows SDK {}", sdk.version.to_string());
  return {};
}

Variables read_set_output(const Path& file) {
  Variables variables(Os::windows);
  for (const std::string& line : split_lines(is_file(file) ? utf16_to_utf8(read_file(file)) : ""))
    if (const std::size_t equals = line.find('='); equals != std::string::npos && equals > 0)
      variables.set(line.substr(0, equals), line.substr(equals + 1));
  return variables;
}

Value run_vcvarsall(const HostCompiler& toolset, const WindowsSdk& sdk, const Variables& variables) {
  const TemporaryFolder work(gpuwheel_home() / "tmp");
  write_file(work.path() / "activate.bat", vcvars_script);
  Variables before = bare_shell(variables);
  before.set("GPUWHEEL_VCVARSALL", vcvarsall_of(toolset.studio).string());
  before.set("GPUWHEEL_SDK", sdk.version.to_string());
  before.set("GPUWHEEL_TOOLSET", toolset.version.to_string());
  before.set("GPUWHEEL_VARIABLES", (work.path() / "set.txt").string());
  const Captured said =
      capture({{(work.path() / "activate.bat").string()}, work.path(), before}, std::chrono::minutes(3));

  Value added = added_variables(before, read_set_output(work.path() / "set.txt"));
  std::string fault = activation_fault(added, toolset, sdk);
  if (fault.empty()) return added;
  const bool sdk_at_fault = contains(fault, "Windows SDK");
  for (const std::string& line : split_lines(decode_text(said.out + said.err)))
    if (line.starts_with("[ERROR")) fault += "\n" + line;
  throw Error(
      fmt::format("`{}` did not activate {}", vcvarsall_of(toolset.studio), toolset.name()), fault,
      fmt::format("in the Visual Studio Installer, choose More and then Repair for {}", toolset.origin))
      .with_id(sdk_at_fault ? FindingId("windows-sdk-missing") : FindingId("msvc-env-not-activated"));
}

Path kept_activation_file(const HostCompiler& toolset, const WindowsSdk& sdk) {
  const std::string identity =
      fmt::format("{}|{}|{}|{}|{}", toolset.cxx, status_of(toolset.cxx).modified,
                  status_of(vcvarsall_of(toolset.studio)).modified, sdk.root, sdk.version.to_string());
  return gpuwheel_home() / "vcvars" / (sha256_hex(identity).substr(0, 16) + ".json");
}

Value read_kept_activation(const Path& file) {
  try {
    const Value kept = read_json(file);
    return kept["format"].integer() == vcvars_format ? kept["variables"] : Value();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Path vcvarsall_of(const Path& studio) {
  return studio / "VC" / "Auxiliary" / "Build" / "vcvarsall.bat";
}

Path toolset_folder(const HostCompiler& toolset) {
  return toolset.cxx.parent_path().parent_path().parent_path().parent_path();
}

void leave_developer_shell(Variables& variables) {
  if (variables.get("VSINSTALLDIR").empty() && variables.get("VCToolsInstallDir").empty()) return;
  Strings roots;
  for (const char* name : {"VSINSTALLDIR", "VCToolsInstallDir", "WindowsSdkDir", "UniversalCRTSdkDir"}) {
    std::string root = lower(variables.get(name));
    if (!root.empty()) roots.push_back(root.ends_with('\\') ? root : root + '\\');
  }
  for (const std::string& name : folder_lists()) {
    Strings folders = split(variables.get(name), ";");
    std::erase_if(folders, [&](const std::string& folder) {
      return std::ranges::any_of(roots,
                                 [&](const std::string& root) { return lower(folder).starts_with(root); });
    });
    if (folders.empty())
      variables.unset(name);
    else
      variables.set(name, join(folders, ";"));
  }
  unset_developer_variables(variables);
}

Value added_variables(const Variables& before, const Variables& after) {
  Value added = Value::table();
  for (const auto& [name, value] : after.entries()) {
    if (includes(folder_lists(), upper(name))) {
      const Strings known = split(before.get(name), ";");
      Strings folders = split(value, ";");
      std::erase_if(folders, [&](const std::string& folder) { return includes(known, folder); });
      added.set(name, folders);
    } else if (before.get(name) != value && !name.starts_with("__VSCMD_") && !name.starts_with("GPUWHEEL_") &&
               upper(name) != "PROMPT") {
      added.set(name, value);
    }
  }
  return added;
}

void add_variables(const Value& added, Variables& variables) {
  for (const auto& [name, value] : added.members()) {
    if (!value.is_array()) variables.set(name, value.text());
    for (const Value& folder : std::views::reverse(value.items()))
      variables.prepend_folder(name, folder.text());
  }
}

void enter_developer_shell(const HostCompiler& toolset, const WindowsSdk& sdk, Variables& variables) {
  leave_developer_shell(variables);
  const Path kept = kept_activation_file(toolset, sdk);
  Value added = read_kept_activation(kept);
  if (!activation_fault(added, toolset, sdk).empty()) {
    added = run_vcvarsall(toolset, sdk, variables);
    write_file(kept, to_json(Value::table({{"format", vcvars_format}, {"variables", added}})));
  }
  add_variables(added, variables);
}

void enter_portable_shell(const HostCompiler& toolset, const WindowsSdk& sdk, Variables& variables) {
  leave_developer_shell(variables);
  const Path programs = toolset.cxx.parent_path();
  const Path tools = toolset_folder(toolset);
  const std::string version = sdk.version.to_string();
  const Path include = sdk.root / "Include" / version;
  const Path lib = sdk.root / "Lib" / version;
  // Its `ucrt` folder holds the debug runtime, which Visual Studio installs into System32.
  const Path sdk_programs = sdk.root / "bin" / version / "x64";
  const auto existing = [](const std::vector<Path>& folders) {
    Strings names;
    for (const Path& folder : folders)
      if (is_folder(folder)) names.push_back(folder.string());
    return names;
  };
  // The script ends each folder, and the SDK's version, with a backslash. Build scripts count on that.
  add_variables(
      Value::table({{"VCToolsInstallDir", tools / ""},
                    {"VCToolsVersion", toolset.version.to_string()},
                    {"WindowsSdkDir", sdk.root / ""},
                    {"WindowsSDKVersion", version + "\\"},
                    {"UniversalCRTSdkDir", sdk.root / ""},
                    {"UCRTVersion", version},
                    {"VSCMD_ARG_HOST_ARCH", "x64"},
                    {"VSCMD_ARG_TGT_ARCH", "x64"},
                    {"PATH", existing({programs, sdk_programs, sdk_programs / "ucrt"})},
                    {"INCLUDE", existing({tools / "include", include / "ucrt", include / "um",
                                          include / "shared", include / "winrt", include / "cppwinrt"})},
                    {"LIB", existing({tools / "lib" / "x64", lib / "ucrt" / "x64", lib / "um" / "x64"})}}),
      variables);
}

}  // namespace gpuwheel::toolchain
