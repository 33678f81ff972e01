#include <set>

#include "platform/files.h"
#include "toolchain/headers.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {
namespace {

bool is_cache_wrapper(const Path& program) {
  return includes({"ccache", "sccache", "distcc", "icecc"}, program.filename().string());
}

// The program beside `path` whose name has `to` in place of `from`; empty when there is none.
Path sibling_named(const Path& path, std::string_view from, std::string_view to) {
  const std::string name = path.filename().string();
  const Path sibling = path.parent_path() / replace_all(name, from, to);
  return contains(name, from) && is_executable(sibling) ? sibling : Path{};
}

Path c_compiler_for(const Path& cxx) {
  return first_existing({sibling_named(cxx, "clang++", "clang"), sibling_named(cxx, "g++", "gcc"),
                         sibling_named(cxx, "c++", "cc"), cxx});
}

Path cxx_compiler_for(const Path& cc) {
  return first_existing({sibling_named(cc, "clang", "clang++"), sibling_named(cc, "gcc", "g++"),
                         sibling_named(cc, "cc", "c++")});
}

// The compiler in a value such as `g++-12`, `/my tools/g++` or `ccache g++`.
Path program_in_variable(const Variables& variables, std::string_view name) {
  Strings words = split(variables.get(name), " ");
  words.insert(words.begin(), variables.get(name));
  for (const std::string& word : words)
    if (const auto program = find_program(word, variables); program && !is_cache_wrapper(*program))
      return std::filesystem::absolute(*program);
  return {};
}

struct CompilerCandidate {
  Path cxx;
  std::string origin;
};

std::vector<CompilerCandidate> installed_compilers(const Request& request) {
  std::vector<CompilerCandidate> found;
  for (const Path& prefix : {request.python_prefix, folder_variable(request.variables, "CONDA_PREFIX")})
    for (const char* name : {"x86_64-conda-linux-gnu-g++", "aarch64-conda-linux-gnu-g++"})
      if (!prefix.empty()) found.push_back({prefix / "bin" / name, "conda"});

  // Asking for each name is far quicker than listing every folder of PATH.
  constexpr int newest = 30;
  Strings names = {"g++", "c++"};
  for (const char* family : {"g++", "clang++"})
    for (int major = newest; major >= 7; --major) names.push_back(fmt::format("{}-{}", family, major));
  names.emplace_back("clang++");
  const std::vector<Path> folders = request.variables.folders("PATH");
  for (const std::string& name : names)
    for (const Path& folder : folders)
      if (folder.is_absolute()) found.push_back({folder / name, "PATH"});
  for (const Path& toolset : versioned_entries("/opt/rh", "gcc-toolset-"))
    found.push_back({toolset / "root" / "usr" / "bin" / "g++", "system"});
  std::erase_if(found, [](const CompilerCandidate& candidate) {
    return !is_executable(candidate.cxx) || is_cache_wrapper(real_path(candidate.cxx));
  });
  return found;
}

// Clang is slow to start and seldom chosen, so `clang++-19` is judged by its name until it is chosen.
// It is taken to use the C library of the compiler that was found before it.
std::optional<HostCompiler> clang_by_name(const Path& cxx, const Version& glibc) {
  const int major = number_after(cxx.filename().string(), "clang++-");
  if (major == 0) return std::nullopt;
  return HostCompiler{HostCompiler::Kind::clang, {major}, cxx, c_compiler_for(cxx), "", glibc};
}

std::optional<HostCompiler> compiler_from_variables(const Variables& variables, Findings& notes) {
  const std::string name = variables.get("CXX").empty() ? "CC" : "CXX";
  if (variables.get(name).empty()) return std::nullopt;
  const Path cc = program_in_variable(variables, "CC");
  const Path cxx = name == "CXX" ? program_in_variable(variables, "CXX") : cxx_compiler_for(cc);
  std::optional<HostCompiler> compiler = cxx.empty() ? std::nullopt : read_unix_compiler(cxx, variables);
  if (!compiler) {
    notes.push_back({"host-compiler-not-found", Severity::note,
                     fmt::format("passed over {} ({}): it leads to no GCC or Clang that compiles C++", name,
                                 variables.get(name))});
    return std::nullopt;
  }
  compiler->origin = name;
  // torch hands CC to nvcc, so it must be of the same release as CXX.
  if (compiler->cc == cxx && !cc.empty()) compiler->cc = cc;
  return compiler;
}

}  // namespace

std::optional<HostCompiler> read_unix_compiler(const Path& cxx, const Variables& variables) {
  // The header brings the macros of the C library.
  const std::string macros =
      ask_tool({cxx.string(), "-x", "c++", "-include", "sys/types.h", "-dM", "-E", "-"}, variables);
  const auto value = [&](std::string_view name) {
    return number_after(macros, fmt::format("#define {} ", name));
  };
  HostCompiler compiler{.cxx = cxx, .cc = c_compiler_for(cxx)};
  if (value("__clang_major__") > 0) {
    compiler.kind = HostCompiler::Kind::clang;
    compiler.version = {value("__clang_major__"), value("__clang_minor__"), value("__clang_patchlevel__")};
  } else {
    compiler.version = {value("__GNUC__"), value("__GNUC_MINOR__"), value("__GNUC_PATCHLEVEL__")};
  }
  if (compiler.version.major() == 0) return std::nullopt;
  if (value("__GLIBC__") > 0) compiler.glibc = {value("__GLIBC__"), value("__GLIBC_MINOR__")};
  return compiler;
}

void find_unix_compilers(const Request& request, Machine& machine) {
  std::set<Path> seen;
  if (const std::optional<HostCompiler> named = compiler_from_variables(request.variables, machine.notes)) {
    seen.insert(real_path(named->cxx));
    machine.compilers.push_back(*named);
  }
  for (const auto& [cxx, origin] : installed_compilers(request)) {
    if (!seen.insert(real_path(cxx)).second) continue;
    std::optional<HostCompiler> compiler =
        clang_by_name(cxx, machine.compilers.empty() ? Version{} : machine.compilers.back().glibc);
    if (!compiler) compiler = read_unix_compiler(cxx, request.variables);
    if (!compiler) continue;
    compiler->origin = origin;
    machine.compilers.push_back(std::move(*compiler));
  }
}

}  // namespace gpuwheel::toolchain
