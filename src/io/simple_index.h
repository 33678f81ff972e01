// Reads the project pages of a package index, in HTML (PEP 503) or JSON (PEP 691).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwheel {

struct IndexFile {
  std::string name;
  std::string url;  // absolute, without its fragment
  std::string sha256;
  bool yanked = false;
  bool has_metadata = false;               // its METADATA is at the same URL with `.metadata` added
  std::vector<std::string> device_code{};  // as an index of gpuwheel's states it: `sm_89`, `sm_90 PTX`
  // Of a line in a requirements file.
  std::string marker{};
  std::vector<std::string> allowed_sha256{};  // of its --hash options; the file must have one of them
};

// Lower case, with each run of `-_.` as one `-`.
std::string normal_project_name(std::string_view name);

// Also reads a plain page of links, as `--find-links` does.
std::vector<IndexFile> parse_index_page(std::string_view body, const std::string& page_url);
// Nothing when the index does not know the project.
std::optional<std::vector<IndexFile>> read_index(const std::string& index_url, std::string_view project);

}  // namespace gpuwheel
