#include "compile/key.h"

#include "compile/probe.h"
#include "compile/wrapper_script.h"
#include "io/digest.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

// Variables that hold flags or include folders are part of the invocation instead.
constexpr std::string_view read_by_compilers =
    "LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES VSLANG GCC_* COMPILER_PATH CLANG_* SOURCE_DATE_EPOCH";
constexpr std::string_view read_by_nvcc =
    "CUDAFE_FLAGS PTXAS_FLAGS OCG_FLAGS INCLUDES SYSTEM_INCLUDES CICC_* NVVM* LIBNVVM* NV_NVVM_VERSION";
constexpr std::string_view read_by_hip =
    "HIP_* HIPCC_* HCC_* ROCM_* HSA_PATH DEVICE_LIB_PATH AMD_* CUDA_PATH";
constexpr std::string_view unknowable =
    "CCC_OVERRIDE_OPTIONS DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES GCC_COMPARE_DEBUG";

// AMD's hipcc was long a Perl script. It prints the Clang command that it makes of its arguments, its own
// files, the variables and the machine's GPUs, and that command is all that it runs.
std::string command_behind_hipcc(const Invocation& invocation) {
  Command command{{invocation.argv.front()}, {}, invocation.variables};
  for (const std::string& flag : invocation.flags)
    if (matches_any(flag, "--offload-arch=* --amdgpu-target=*")) command.argv.push_back(flag);
  append(command.argv, Strings{"-###", "-c", "-x", "hip", "empty.hip"});
  command.variables->set("HIPCC_VERBOSE", "1");
  for (const std::string& line : split_lines(capture(command).out))
    if (line.starts_with("hipcc-cmd:")) return line;
  throw Uncacheable(fmt::format("{} does not show its command", invocation.argv.front()));
}

bool is_amds_script(const Invocation& invocation, const Path& real) {
  return family_of(real) == Family::hip && invocation.family == Family::hip && is_script(real) &&
         is_file(real.parent_path() / "hipvars.pm");
}

// The digests and names of the compiler's driver, and of the programs that it takes from PATH.
Strings identify_compiler(const Invocation& invocation, const std::vector<Path>& drivers,
                          Programs& programs) {
  Strings identity;
  for (const Path& driver : drivers) {
    const Path real = std::filesystem::canonical(driver);
    if (matches_any(real.stem().string(), "ccache sccache distcc icecc"))
      throw Uncacheable(fmt::format("{} is really {}", driver, real.stem()));
    identity.push_back(driver.filename().string());  // clang and clang++ are one file
    if (is_amds_script(invocation, real))
      append(identity, Strings{programs.plain_files().of(real.string()),
                               programs.plain_files().of((real.parent_path() / "hipcc.pl").string()),
                               command_behind_hipcc(invocation)});
    else
      identity.push_back(programs.digest_of(driver.string()));
  }
  if (const auto assembler = find_program("as", invocation.variables);
      assembler && !invocation.is_for_windows())
    identity.push_back(programs.digest_of(assembler->string()));
  return identity;
}

Strings variables_read_by(const Invocation& invocation) {
  Strings variables;
  for (const auto& [name, value] : invocation.variables.entries()) {
    if (matches_any(name, unknowable)) throw Uncacheable(name + " is set");
    if (matches_any(name, read_by_compilers) ||
        (invocation.family == Family::nvcc && matches_any(name, read_by_nvcc)) ||
        (invocation.family == Family::hip && matches_any(name, read_by_hip)))
      variables.insert(variables.end(), {name, value});
  }
  // GCC looks for a `specs` file in these folders.
  for (const Path& folder : invocation.variables.folders("LIBRARY_PATH"))
    variables.push_back(invocation.path_map.apply(folder.string()));
  return variables;
}

// The paths that debug information holds in any case. A header's folder counts once a file is read from
// there; see embedded_paths.h.
Strings paths_in_debug_information(const Invocation& invocation) {
  if (!invocation.embeds_paths) return {};
  Strings paths{invocation.source};
  // Line information needs the working folder, which is another for each Python, only to complete a path.
  const auto is_relative = [](const std::string& path) { return !Path(path).is_absolute(); };
  if (invocation.embeds_types || std::ranges::any_of(invocation.folders, is_relative) ||
      !invocation.forced.empty())
    paths.push_back(working_folder_of(invocation));
  if (invocation.path_map.covers_debug_information)
    for (std::string& path : paths) path = "mapped " + invocation.path_map.apply(path);
  return paths;
}

// The first item is the source's own path, from which those of the headers beside it follow.
Strings spellings_of(const Invocation& invocation, Strings folders) {
  folders[0] = invocation.source;
  // cl makes a path absolute under /FC, and nvcc does so for cl.
  for (std::string& path : folders)
    if (!path.empty())
      path = invocation.is_for_windows() ? std::filesystem::absolute(path).string()
                                         : invocation.path_map.apply(path);
  // No spelling is empty, since EmbeddedPaths uses that for a folder that is not in the object.
  for (std::string& path : folders) path += '/';
  return folders;
}

// Debug and free-threaded Pythons lay out their objects otherwise.
std::string python_flavour(const std::string& folder) {
  if (folder.empty()) return {};
  std::string flavour = lower(Path(folder).filename().string());
  flavour.erase(0, flavour.find_last_of("0123456789") + 1);
  if (const Path config = Path(folder) / "pyconfig.h"; is_file(config))
    for (const std::string& line : split_lines(read_file(config)))
      if (matches_any(replace_all(line, " ", "_"),
                      "#define_Py_DEBUG* #define_Py_GIL_DISABLED* #define_Py_TRACE_REFS*"))
        flavour += line;
  return flavour;
}

}  // namespace

std::string python_folder(const Strings& folders) {
  for (const std::string& folder : folders)
    if (!folder.empty() && is_file(Path(folder) / "Python.h") && is_file(Path(folder) / "patchlevel.h"))
      return folder;
  return {};
}

std::set<int> python_folder_indices(const Strings& folders) {
  const std::string python = python_folder(folders);
  std::set<int> indices;
  std::error_code missing;
  for (int i = 0; i < std::ssize(folders); ++i)
    if (std::filesystem::equivalent(folders[i], python, missing)) indices.insert(i);
  return indices;
}

bool is_pythons_own(std::string_view name) {
  return !contains(name, "/") || matches_any(name, "cpython/* internal/*");
}

std::string install_folder_of(const Path& program) {
  std::error_code missing;
  const Path folder = std::filesystem::canonical(program, missing).parent_path().parent_path();
  return folder != "/usr" && folder.has_relative_path() ? folder.string() : "";
}

Variables variables_behind_driver(const Invocation& invocation) {
  Variables variables = invocation.variables;
  // As nvcc.profile has it.
  if (invocation.family == Family::nvcc && !invocation.is_for_windows())
    if (const std::string toolkit = install_folder_of(resolve_program({invocation.argv, {}, variables}));
        !toolkit.empty())
      variables.prepend_folder("LD_LIBRARY_PATH", Path(toolkit) / "lib");
  return variables;
}

Key make_key(const Invocation& invocation, bool is_slim, Programs& programs) {
  if (!invocation.why_uncacheable.empty()) throw Uncacheable(invocation.why_uncacheable);
  std::vector<Path> drivers{resolve_program({invocation.argv, {}, invocation.variables})};
  if (invocation.family == Family::nvcc) {
    const std::optional<Path> host = find_host_compiler(invocation);
    if (!host) throw Uncacheable("nvcc's host compiler is not on PATH");
    drivers.push_back(std::filesystem::absolute(*host));
  }

  Key key{.folders = invocation.folders};
  for (const Path& driver : drivers) key.folders.push_back(install_folder_of(driver));
  key.spellings = spellings_of(invocation, key.folders);
  key.action = {
      fmt::format("object-v3 {}", to_string(host_os())),
      {{std::string(compiler_field),
        engine::digest_of_list(identify_compiler(invocation, drivers, programs))},
       {std::string(arguments_field), engine::digest_of_list(invocation.flags)},
       {"the choice of a slim compile", sha256_hex(is_slim ? "slim-v5" : "whole")},
       {"a variable that the compiler reads", engine::digest_of_list(variables_read_by(invocation))},
       {"a path in the debug information", engine::digest_of_list(paths_in_debug_information(invocation))},
       {"the kind of Python", sha256_hex(python_flavour(python_folder(invocation.folders)))},
       {std::string(source_field), is_file(invocation.source) ? sha256_file(invocation.source) : ""}}};
  return key;
}

std::string key_in_flight(const Invocation& invocation, const Key& key, const Path& cache) {
  Strings parts{cache.string(), key.digest()};
  const auto add_file = [&](const Path& file) { parts.push_back(is_file(file) ? sha256_file(file) : ""); };
  // Headers are not in the key, and another torch has other headers.
  for (const std::string& folder : invocation.folders)
    for (const char* name : {"torch/version.h", "torch/headeronly/version.h"}) add_file(Path(folder) / name);
  // With nvcc, a further Python saves most passes of the preprocessor once the first has ended; see passes.h.
  if (invocation.family != Family::nvcc) add_file(Path(python_folder(invocation.folders)) / "patchlevel.h");
  return engine::digest_of_list(parts);
}

}  // namespace gpuwheel::compile
