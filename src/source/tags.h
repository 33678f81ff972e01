// The releases of a git repository, as its tags name them: `v2.8.3`, `release-1.0`.
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel::source {

// The tag with the highest version among those that match `glob`, leaving out pre-releases. `source` is a git
// URL as for fetch_source(). Throws when no tag fits.
std::string newest_tag(const std::string& source, const std::string& glob);
// The version in the tags of a checkout's commit; empty when they name none, or several.
std::string tagged_version(const Path& checkout);

}  // namespace gpuwheel::source
