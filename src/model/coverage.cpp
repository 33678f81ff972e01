#include "model/coverage.h"

#include <algorithm>
#include <array>

#include "model/gpus.h"

namespace gpuwheel {

std::string_view DeviceCode::kind_name() const {
  constexpr std::array<std::string_view, 4> names = {"sass", "ptx", "lto", "amdgpu"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string DeviceCode::to_string() const {
  const bool machine_code = kind == Kind::sass || kind == Kind::amdgpu;
  return machine_code ? arch.code_name() : fmt::format("{} {}", arch.code_name(), upper(kind_name()));
}

Cover cover(const DeviceCode& code, const Arch& gpu) {
  // The driver cannot run LTO IR: the program must link it first.
  if (code.kind == DeviceCode::Kind::lto) return Cover::none;
  if (code.kind == DeviceCode::Kind::ptx) return ptx_runs_on(code.arch, gpu) ? Cover::ptx : Cover::none;
  return machine_code_runs_on(code.arch, gpu) ? Cover::native : Cover::none;
}

Cover cover(const DeviceCodes& codes, const Arch& gpu) {
  Cover best = Cover::none;
  for (const DeviceCode& code : codes) best = std::max(best, cover(code, gpu));
  return best;
}

}  // namespace gpuwheel
