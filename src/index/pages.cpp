#include "index/pages.h"

#include <map>

namespace gpuwheel::index {
namespace {

constexpr std::string_view own_mark = R"(<meta name="generator" content="gpuwheel">)";

std::string page_of_links(std::string_view title, std::string_view links) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n{0}\n"
      "<meta name=\"pypi:repository-version\" content=\"1.0\">\n<title>{1}</title>\n</head>\n"
      "<body>\n<h1>{1}</h1>\n{2}</body>\n</html>\n",
      own_mark, escape_html(title), links);
}

std::string file_link(const Entry& entry) {
  std::string attributes;
  const auto add = [&](std::string_view name, std::string_view value) {
    attributes += fmt::format(" {}=\"{}\"", name, escape_html(value));
  };
  add("href", entry.sha256.empty() ? entry.link : entry.link + "#sha256=" + entry.sha256);
  if (!entry.requires_python.empty()) add("data-requires-python", entry.requires_python);
  if (!entry.metadata_sha256.empty())
    for (const std::string_view name : {"data-core-metadata", "data-dist-info-metadata"})
      add(name, "sha256=" + entry.metadata_sha256);
  if (!entry.device_code.empty()) add("data-gpuwheel-device-code", join(entry.device_code, ","));
  // Some versions of pip take an empty attribute for none.
  if (entry.yanked) add("data-yanked", entry.yanked->empty() ? "yanked" : *entry.yanked);
  return fmt::format("<a{}>{}</a><br>\n", attributes, escape_html(entry.name.to_string()));
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped = replace_all(text, "&", "&amp;");
  for (const auto& [from, to] : {std::pair{"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})
    escaped = replace_all(escaped, from, to);
  return escaped;
}

bool is_own_page(std::string_view text) {
  return contains(text, own_mark);
}

std::vector<IndexPage> render_pages(const Entries& entries, const Entries& former) {
  // By folder, project and file name. Two releases may hold one name, and the first counts.
  std::map<std::string, std::map<std::string, std::map<std::string, std::string>>> links;
  for (const Entry& entry : former) links[entry.variant.folder()][entry.project()];
  for (const Entry& entry : entries)
    links[entry.variant.folder()][entry.project()].try_emplace(entry.name.to_string(), file_link(entry));

  std::vector<IndexPage> pages;
  for (const auto& [folder, projects] : links) {
    std::string project_links;
    for (const auto& [project, files] : projects) {
      std::string file_links;
      for (const auto& [name, link] : files) file_links += link;
      pages.push_back({folder + project + "/index.html", page_of_links("Links for " + project, file_links)});
      if (!files.empty())
        project_links += fmt::format("<a href=\"{0}/\">{0}</a><br>\n", escape_html(project));
    }
    pages.push_back({folder + "index.html", page_of_links(folder, project_links)});
  }
  pages.push_back({"index.html", render_front_page(entries)});
  return pages;
}

}  // namespace gpuwheel::index
