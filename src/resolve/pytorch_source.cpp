#include "resolve/pytorch_source.h"

#include <algorithm>

#include "io/text_file.h"
#include "platform/files.h"
#include "source/cmake_text.h"
#include "toolchain/facts.h"

namespace gpuwheel::resolve {
namespace {

// Knows the system and ROCm's version. Any other test is taken to hold.
bool term_holds(std::span<const std::string> words, Os os, const Version& rocm) {
  const bool negated = !words.empty() && words.front() == "NOT";
  if (negated) words = words.subspan(1);
  if (words.size() == 1 && includes({"WIN32", "MSVC", "UNIX", "LINUX"}, words[0]))
    return negated != (includes({"WIN32", "MSVC"}, words[0]) == (os == Os::windows));
  if (words.size() == 3 && words[0] == "ROCM_VERSION_DEV") {
    const Version bound = Version::leading(words[2]);
    return negated !=
           ((contains(words[1], "LESS") && rocm < bound) || (contains(words[1], "EQUAL") && rocm == bound) ||
            (contains(words[1], "GREATER") && rocm > bound));
  }
  return true;
}

bool condition_holds(const Strings& words, Os os, const Version& rocm) {
  for (auto start = words.begin();; ++start) {
    const auto end = std::find(start, words.end(), "AND");
    if (!term_holds({start, end}, os, rocm)) return false;
    if (end == words.end()) return true;
    start = end;
  }
}

}  // namespace

std::string public_cmake(const Path& folder, std::string_view name) {
  const Path file = folder / "cmake" / "public" / name;
  return is_file(file) ? read_text(file) : "";
}

bool is_pytorch_source(const Path& folder) {
  return is_file(folder / "cmake" / "public" / "LoadHIP.cmake") &&
         (is_folder(folder / "c10") || is_folder(folder / "aten") || is_folder(folder / "torch") ||
          is_file(folder / "version.txt"));
}

Strings required_rocm_packages(std::string_view cmake, Os os, const Version& rocm) {
  struct Branch {
    bool runs = true;
    bool taken = true;  // this branch or an earlier one
  };
  std::vector<Branch> open;
  Strings packages;
  for (const auto& [name, words] : source::cmake_commands(cmake)) {
    if (name == "if") open.push_back({false, false});
    if (name == "endif" && !open.empty()) open.pop_back();
    if (includes({"if", "elseif", "else"}, name) && !open.empty()) {
      Branch& branch = open.back();
      branch.runs = !branch.taken && (name == "else" || condition_holds(words, os, rocm));
      branch.taken = branch.taken || branch.runs;
    }
    const bool required = name.starts_with("find_package") && includes(words, "REQUIRED") &&
                          !includes(words, "MODULE") && !contains(words.front(), "$");
    if (required && std::ranges::all_of(open, &Branch::runs) && !includes(packages, words.front()))
      packages.push_back(words.front());
  }
  return packages;
}

void add_pytorch_needs(const Path& folder, Os os, toolchain::Request& request) {
  const Path version = folder / "version.txt";
  request.torch_version = is_file(version) ? Version::leading(read_text(version)).to_string() : "2";
  request.variables.set("USE_CUDA", request.backend.is_cuda() ? "1" : "0");
  request.variables.set("USE_ROCM", request.backend.is_rocm() ? "1" : "0");
  request.rocm_packages =
      required_rocm_packages(public_cmake(folder, "LoadHIP.cmake"), os, request.backend.version);
  const std::string cmake = public_cmake(folder, "cuda.cmake");
  for (const Value::Member& library : toolchain::toolchain_facts()["cuda"]["libraries"].members())
    if (contains(cmake, "CUDA::" + library.key)) request.cuda_libraries.push_back(library.key);
}

}  // namespace gpuwheel::resolve
