// The static pages of an index (PEP 503, 592, 658 and 714). The same entries give the same bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "index/entry.h"

namespace gpuwheel::index {

struct IndexPage {
  std::string key;
  std::string text;
};

// A page comes after those that it links to. A project that only `former` has gets a page without files.
std::vector<IndexPage> render_pages(const Entries& entries, const Entries& former);
// Lets a person choose system, Python, torch and backend, and gives the lines that install a wheel.
// Its table of projects against cells shows which wheels exist.
std::string render_front_page(const Entries& entries);

bool is_own_page(std::string_view text);
std::string escape_html(std::string_view text);

}  // namespace gpuwheel::index
