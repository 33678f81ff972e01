// The wheels that a place offers.
#pragma once

#include <string>
#include <vector>

#include "io/simple_index.h"

namespace gpuwheel::pick {

// `place` is a folder, an index URL, a page of links, `github:owner/repo[@tag]`, or a file that names
// wheels. The `url` of a local file is its path, and that of a bare name is empty.
std::vector<IndexFile> list_wheels(const std::string& place, const std::string& project);
// GitHub's pages of releases hold no links to their assets, so such an address becomes `github:owner/repo`.
// Any other place comes back as it is.
std::string as_github_place(const std::string& place);

}  // namespace gpuwheel::pick
