// Claims and grants as JSON. Only processes of one protocol version meet; see coordinator_folder().
#pragma once

#include "base/value.h"
#include "engine/coordinator.h"

namespace gpuwheel::engine {

// Ids and families must stay below this, to survive as JSON integers.
constexpr std::uint64_t id_limit = std::uint64_t{1} << 62;

Value to_message(const Claim& claim);
Value to_message(const Grant& grant);
Claim claim_from(const Value& message);
Grant grant_from(const Value& message);

}  // namespace gpuwheel::engine
