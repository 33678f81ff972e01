// What a binary can count on at load time, from data/loader.toml.
#pragma once

#include <string_view>

#include "base/os.h"
#include "base/value.h"

namespace gpuwheel::inspect {

const Value& loader_rules();
// `list` is `core`, `system`, `driver` or `debug`.
bool is_listed(std::string_view library, Os os, std::string_view list);

}  // namespace gpuwheel::inspect
