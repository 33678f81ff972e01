#pragma once

#include <cstddef>
#include <functional>

namespace gpuwheel {

// Calls `work` with each number below `count`, on up to `threads` threads. After an exception no more
// calls start, and the first is thrown again once the running ones have ended.
void for_each_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

}  // namespace gpuwheel
