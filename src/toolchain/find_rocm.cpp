#include <set>

#include "io/text_file.h"
#include "platform/files.h"
#include "toolchain/facts.h"
#include "toolchain/headers.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {
namespace {

// `rocm-sdk` starts Python, so it is asked only when the folders of the cell's own Python show no SDK.
void add_pip_rocm(const Request& request, Candidates& candidates) {
  const std::size_t known = candidates.size();
  for (const Path& folder : request.import_path)
    if (const Path root = pip_rocm_root(folder); !root.empty()) candidates.push_back({root, "pip"});
  if (candidates.size() > known) return;
  if (const std::optional<Path> tool = find_program("rocm-sdk", request.variables)) {
    const Strings lines = split(ask_tool({tool->string(), "path", "--root"}, request.variables), "\r\n");
    if (!lines.empty()) candidates.push_back({decode_text(lines.back()), "rocm-sdk"});
  }
}

void add_system_rocm(Os os, const Variables& variables, Candidates& candidates) {
  if (const std::optional<Path> hipcc = find_program("hipcc", variables))
    candidates.push_back({real_path(*hipcc).parent_path().parent_path(), "PATH"});
  if (os == Os::windows) {
    add_system_roots(folder_variable(variables, "ProgramFiles") / "AMD" / "ROCm", "", candidates);
  } else {
    add_system_roots("/opt", "rocm-", candidates);
    candidates.insert(candidates.end(), {{"/opt/rocm", "system"}, {"/usr", "system"}});
  }
  add_installers_roots(variables, "HIP_PATH_", candidates);
}

Candidates search_for_rocm(Os os, const Request& request) {
  const Variables& variables = request.variables;
  Candidates candidates;
  for (const char* name : {"ROCM_HOME", "ROCM_PATH"}) add_named_root(variables, name, candidates);
  add_pip_rocm(request, candidates);
  // The installer sets HIP_PATH for the whole machine, so it is nobody's choice.
  add_named_root(variables, "HIP_PATH", candidates);
  add_system_rocm(os, variables, candidates);
  return candidates;
}

Candidates rocm_candidates(Os os, const Request& request) {
  const std::optional<Candidates> listed = listed_roots(request.variables, "GPUWHEEL_ROCM_ROOTS");
  Candidates candidates = listed ? *listed : search_for_rocm(os, request);
  for (const Path& folder : versioned_entries(own_toolkits_folder(), "rocm"))
    if (const Path root = pip_rocm_root(folder); !root.empty()) candidates.push_back({root, "gpuwheel"});
  return candidates;
}

bool is_pip_root(const Path& root) {
  return root.filename().string().starts_with("_rocm_sdk");
}

Version rocm_version(const Path& root, const Path& hip_header) {
  constexpr std::string_view core = "rocm_sdk_core-";
  for (const Path& record :
       is_pip_root(root) ? versioned_entries(root.parent_path(), core) : std::vector<Path>{})
    if (Version release = Version::leading(record.filename().string().substr(core.size()));
        release.major() > 0)
      return release;
  if (const Path file = root / ".info" / "version"; is_file(file))
    if (Version release = Version::leading(read_text(file)); !release.empty()) return release;
  const std::string header = read_text(hip_header);
  return {number_after(header, "define HIP_VERSION_MAJOR"), number_after(header, "define HIP_VERSION_MINOR")};
}

Strings cmake_packages(const Path& root) {
  Strings packages;
  for (const char* folder : {"lib/cmake", "lib64/cmake", "lib/x86_64-linux-gnu/cmake", "share/cmake"})
    for (const Path& package : list_folder(root / folder)) {
      const std::string name = package.filename().string();
      if (is_file(package / (lower(name) + "-config.cmake")) || is_file(package / (name + "Config.cmake")))
        packages.push_back(name);
    }
  return packages;
}

// gfx90a of `oclc_isa_version_90a.bc`, where `marker` is `oclc_isa_version_`.
Strings targets_named_in(const Path& folder, std::string_view marker) {
  std::set<std::string> targets;
  for (const Path& file : list_folder(folder)) {
    const std::string name = file.filename().string();
    const std::size_t at = name.find(marker);
    if (at == std::string::npos) continue;
    const std::string rest = name.substr(at + marker.size());
    targets.insert("gfx" + rest.substr(0, rest.find_first_of("._-")));
  }
  return {targets.begin(), targets.end()};
}

}  // namespace

Path pip_rocm_root(const Path& packages) {
  // `_rocm_sdk_devel` has the libraries' headers too, and appears with `rocm-sdk init`.
  return first_existing({packages / "_rocm_sdk_devel", packages / "_rocm_sdk_core"});
}

std::optional<RocmSdk> read_rocm_sdk(const Path& root) {
  const Path bin = root / "bin";
  const Path hipcc = first_existing({bin / program_name("hipcc"), bin / "hipcc.bat"});
  const Path header = root / "include" / "hip" / "hip_version.h";
  if (hipcc.empty() || !is_file(header)) return std::nullopt;
  RocmSdk sdk{.version = rocm_version(root, header), .root = root, .hipcc = hipcc};
  const std::string clang = program_name("clang++");
  sdk.clang_folder =
      first_existing({root / "lib" / "llvm" / "bin" / clang, root / "llvm" / "bin" / clang, bin / clang})
          .parent_path();
  // Clang keeps its own headers in a folder named by its version.
  if (!sdk.clang_folder.empty())
    for (const Path& folder : list_folder(sdk.clang_folder.parent_path() / "lib" / "clang"))
      sdk.clang_major = std::max(sdk.clang_major, Version::leading(folder.filename().string()).major());
  if (is_pip_root(root))
    sdk.kind = RocmSdk::Kind::pip;
  else if (host_os() == Os::windows && sdk.clang_folder != root / "lib" / "llvm" / "bin")
    sdk.kind = RocmSdk::Kind::hip_sdk;
  sdk.bitcode = first_existing({root / "lib" / "llvm" / "amdgcn" / "bitcode", root / "amdgcn" / "bitcode",
                                root / "lib" / "x86_64-linux-gnu" / "amdgcn" / "bitcode"});
  sdk.packages = cmake_packages(root);
  sdk.targets = targets_named_in(sdk.bitcode, "oclc_isa_version_");
  sdk.blas_targets = targets_named_in(
      first_existing({bin / "rocblas" / "library", root / "lib" / "rocblas" / "library"}), "gfx");
  sdk.missing_torch_headers =
      files_missing_in(root / "include", words_of(toolchain_facts()["rocm"]["torch-headers"]));
  return sdk;
}

void find_rocm(const Request& request, Machine& machine) {
  std::set<Path> seen;
  for (const auto& [root, origin, named] : rocm_candidates(machine.os, request)) {
    if (!seen.insert(real_path(root)).second) continue;
    if (std::optional<RocmSdk> sdk = read_rocm_sdk(root)) {
      sdk->origin = origin;
      machine.rocm.push_back(std::move(*sdk));
    } else if (named && request.backend.is_rocm()) {
      machine.notes.push_back(
          {"rocm-not-found", Severity::note,
           fmt::format("passed over {} ({}): it holds no hipcc with HIP's headers", origin, root)});
    }
  }
}

}  // namespace gpuwheel::toolchain
