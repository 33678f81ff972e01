// Plans and logs end up in public, so they show no password or token.
#pragma once

#include <string>
#include <string_view>

namespace gpuwheel {

// Masks the `user:password` and the query of every URL in `text`.
std::string mask_urls(std::string_view text);

}  // namespace gpuwheel
