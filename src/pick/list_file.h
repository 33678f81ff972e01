// Reads a file that names wheels, and the files that it includes.
#pragma once

#include <string>
#include <vector>

#include "io/simple_index.h"

namespace gpuwheel::pick {

// `location` is the path or URL of a requirements file, a TOML file, a list, or a saved page of links.
std::vector<IndexFile> read_list_file(const std::string& location);
// The text of a file, or of a page on the web.
std::string read_list_text(const std::string& location);
// The path itself, or that of a `file:` URL, as `publish` prints one for a folder.
std::string local_path(std::string_view text);

}  // namespace gpuwheel::pick
