#include "verify/torch_pin.h"

#include <algorithm>

#include "wheel/package_version.h"

namespace gpuwheel::verify {

std::string torch_pin(const inspect::Modules& modules, std::string_view torch, const wheel::Label& label) {
  inspect::TorchUse use = inspect::TorchUse::none;
  for (const inspect::Module& module : modules)
    if (module.is_loaded()) use = std::max(use, module.needs.torch);
  if (use == inspect::TorchUse::none) return {};
  const Version series = Version::leading(torch).series();
  const std::optional<wheel::PackageVersion> version = wheel::PackageVersion::parse(torch);
  // Until a series is released its interface changes from day to day.
  const bool released = !version || !version->is_prerelease();
  if (use == inspect::TorchUse::full)
    return released ? fmt::format("torch=={}.*", series.to_string()) : fmt::format("torch=={}", torch);
  // TORCH_TARGET_VERSION lets a new torch build for older ones. Only the label can tell of that.
  if (label.torch_or_newer && label.torch.series() < series) return "torch>=" + label.torch.to_string();
  return fmt::format("torch>={}", released ? series.to_string() : std::string(torch));
}

}  // namespace gpuwheel::verify
