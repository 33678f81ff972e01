// Which torch releases a wheel may be installed beside, by what its binaries import.
#pragma once

#include <string>
#include <string_view>

#include "inspect/module.h"
#include "wheel/label.h"

namespace gpuwheel::verify {

// The requirement for binaries that were built with `torch`, a version without its local part. Empty when
// none of them imports from torch.
std::string torch_pin(const inspect::Modules& modules, std::string_view torch, const wheel::Label& label);

}  // namespace gpuwheel::verify
