#include "pick/folder_label.h"

#include <algorithm>

#include "base/url.h"
#include "io/simple_index.h"

namespace gpuwheel::pick {
namespace {

// Only a name that is made of these words and of numbers is a label, so `my-cuda12-notes` is not.
bool is_label_folder(const std::string& name) {
  const Strings words = split(name, "0123456789.-_+ ");
  const bool all_known = std::ranges::all_of(words, [](const std::string& word) {
    return matches_any(
        word,
        "torch pytorch pyt pt cu cuda rocm cpu xpu cputorch sm gfx py cp python v post cxx abi "
        "abitrue abifalse linux win windows amd x any");
  });
  // `cuda` or `torch` alone is a common name for any folder.
  const bool specific = std::ranges::any_of(name, is_digit) || includes({"cpu", "xpu", "any"}, name);
  return all_known && specific;
}

}  // namespace

std::string folder_label(std::string_view location, std::string_view project) {
  Strings folders =
      split(lower(is_web_url(location) ? percent_decode(Url::parse(location).path) : location), "/\\");
  if (!folders.empty()) folders.pop_back();
  Strings labels;
  for (; !folders.empty(); folders.pop_back()) {
    if (normal_project_name(folders.back()) == project) continue;
    if (!is_label_folder(folders.back())) break;
    labels.push_back(folders.back());
  }
  // The slashes keep the numbers of one folder from running on into the next.
  return join(labels, "/");
}

}  // namespace gpuwheel::pick
