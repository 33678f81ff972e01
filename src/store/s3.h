#pragma once

#include "store/store.h"

namespace gpuwheel::store {

// The start of the names of the objects that try out a store's conditional writes.
constexpr std::string_view probe_prefix = ".gpuwheel-probe-";

std::unique_ptr<Store> open_bucket(const Destination& destination, const StoreOptions& options);

// Anything larger than its part size goes up in parts.
std::uint64_t part_size_for(std::uint64_t size);

}  // namespace gpuwheel::store
