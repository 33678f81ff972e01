#include "io/simple_index.h"

#include "base/error.h"
#include "base/url.h"
#include "base/value.h"
#include "io/html.h"
#include "io/web.h"

namespace gpuwheel {
namespace {

IndexFile linked_file(const std::string& page_url, const std::string& link) {
  const std::string url = resolve_url(page_url, link);
  const Url parts = Url::parse(url);
  IndexFile file{parts.file_name(), url.substr(0, url.find('#')), ""};
  for (const std::string& field : split(parts.fragment, "&"))
    if (std::string_view hash = field; consume(hash, "sha256=")) file.sha256 = lower(hash);
  return file;
}

std::vector<IndexFile> files_of_json(std::string_view body, const std::string& page_url) {
  std::vector<IndexFile> files;
  const Value page = parse_json(body, without_secrets(page_url));
  for (const Value& entry : page["files"].items())
    files.push_back({.name = entry["filename"].text(),
                     .url = linked_file(page_url, entry["url"].text()).url,
                     .sha256 = entry["hashes"]["sha256"].text(),
                     .yanked = entry["yanked"].boolean(entry["yanked"].is_string()),
                     .has_metadata = entry["core-metadata"].boolean(!entry["core-metadata"].is_null())});
  return files;
}

std::vector<IndexFile> files_of_html(std::string_view body, const std::string& page_url) {
  std::vector<IndexFile> files;
  HtmlLinks links = read_html_links(body);
  const std::string base_url = resolve_url(page_url, links.base);
  for (HtmlAttributes& attributes : links.anchors) {
    IndexFile file = linked_file(base_url, attributes["href"]);
    file.device_code = split(attributes["data-gpuwheel-device-code"], ",");
    file.yanked = attributes.contains("data-yanked");
    file.has_metadata =
        attributes.contains("data-core-metadata") || attributes.contains("data-dist-info-metadata");
    if (!file.name.empty()) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

std::string normal_project_name(std::string_view name) {
  return lower(join(split(name, "-_."), "-"));
}

std::vector<IndexFile> parse_index_page(std::string_view body, const std::string& page_url) {
  return trim(body).starts_with('{') ? files_of_json(body, page_url) : files_of_html(body, page_url);
}

std::optional<std::vector<IndexFile>> read_index(const std::string& index_url, std::string_view project) {
  const std::string url =
      fmt::format("{}{}{}/", index_url, index_url.ends_with('/') ? "" : "/", normal_project_name(project));
  const Page page = fetch_page(url, {{"accept", "application/vnd.pypi.simple.v1+json, text/html;q=0.5"}});
  // A bucket that may not be listed answers 403 for a missing key.
  if (page.response.status == 404 || page.response.status == 403) return std::nullopt;
  if (!page.response.ok())
    throw Error(fmt::format("cannot read {}", without_secrets(url)),
                fmt::format("the server answered {}", page.response.status));
  return parse_index_page(page.body, page.url);
}

}  // namespace gpuwheel
