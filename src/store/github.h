// The assets of GitHub releases. Where there is no release, a write creates a draft, and make_public()
// publishes it.
#pragma once

#include "store/store.h"

namespace gpuwheel::store {

constexpr std::size_t most_release_assets = 1000;

// With `one_release` a key is an asset's name. With `all_releases` it is `<encoded tag>/<name>`, and the
// store is only read; of the drafts it sees the destination's alone, and only if a person made it.
enum class ReleaseScope { one_release, all_releases };

std::unique_ptr<Store> open_release(const Destination& destination, const StoreOptions& options,
                                    ReleaseScope scope);

}  // namespace gpuwheel::store
