// The links of an HTML page, read by libxml2's parser, which takes any markup.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwheel {

// By name in lower case. The values are UTF-8, with their entities replaced.
using HtmlAttributes = std::map<std::string, std::string>;

struct HtmlLinks {
  std::string base;                     // the `href` of the first <base> that has one
  std::vector<HtmlAttributes> anchors;  // each <a> that has an `href`, outside comments and scripts
};

HtmlLinks read_html_links(std::string_view page);

}  // namespace gpuwheel
