#include "plan/glibc.h"

#include "base/error.h"
#include "io/knowledge.h"
#include "toolchain/manylinux.h"

namespace gpuwheel::plan {
namespace {

// A library is for programs that use the newer std::string, as every recent torch does.
Version glibc_of_torch(const Cell& cell) {
  const Version torch = cell.is_library() ? compatibility().torch.back().series : cell.torch().release();
  return compatibility().official_glibc(torch, cell.backend);
}

}  // namespace

std::string read_glibc(std::string_view text) {
  std::string word = lower(trim(text));
  if (word == "torch") return word;
  if (word.empty() || word == "none" || word == "false") return {};
  const std::optional<Platform> tag = Platform::parse(word.ends_with("64") ? word : word + "_x86_64");
  const Version version = tag ? tag->glibc : Version::parse(word).value_or(Version());
  if (version.size() != 2 || version.major() != 2 || version.minor() > 99 ||
      toolchain::sysroot_for(version).empty())
    throw Error::usage(
        fmt::format("`{}` is no glibc that gpuwheel builds for", printable(text.substr(0, 100))), "",
        "name a version from 2.17 on, such as 2.28, or `torch` for that of torch's own wheels");
  return version.to_string();
}

Version glibc_for(const Cell& cell, std::string_view choice) {
  if (cell.target.os != Os::linux) return {};
  if (choice != "torch") return Version::leading(choice);
  // hipcc compiles its host code with the system's headers, so nothing can be promised unasked.
  return cell.backend.is_rocm() ? Version() : glibc_of_torch(cell);
}

std::string why_glibc_is_too_old(const Cell& cell) {
  const Version least = glibc_of_torch(cell);
  if (cell.target.glibc.empty() || cell.target.glibc >= least) return {};
  return fmt::format("{} needs glibc {} or newer",
                     cell.is_library() ? "a library" : "torch " + cell.torch().to_string(),
                     least.to_string());
}

}  // namespace gpuwheel::plan
