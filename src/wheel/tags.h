// Which Pythons and systems a wheel's tags admit.
#pragma once

#include "model/platform.h"
#include "model/version.h"
#include "wheel/name.h"

namespace gpuwheel::wheel {

bool fits_python(const WheelName& name, const PythonVersion& python);
// `machine.glibc` is the glibc that the machine has; empty means any.
bool fits_platform(const WheelName& name, const Platform& machine);

}  // namespace gpuwheel::wheel
