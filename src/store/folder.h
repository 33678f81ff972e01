#pragma once

#include "store/store.h"

namespace gpuwheel::store {

std::unique_ptr<Store> open_folder(const Path& root);

}  // namespace gpuwheel::store
