#include "pick/listing.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/url.h"
#include "index/entry.h"
#include "index/pages.h"
#include "io/pattern.h"
#include "io/report.h"
#include "io/text_file.h"
#include "io/web.h"
#include "pick/list_file.h"
#include "pick/wheel_list.h"
#include "platform/files.h"
#include "store/github_api.h"

namespace gpuwheel::pick {
namespace {

using Listing = std::vector<IndexFile>;

// Deep enough for a published index, with a folder for each backend and project.
void list_local(const Path& folder, int depth, Listing& files) {
  for (const Path& path : list_folder(folder)) {
    if (path.extension() == ".whl" && is_file(path))
      files.push_back({path.filename().string(), std::filesystem::absolute(path).string(), "",
                       is_file(path.string() + index::yank_suffix)});
    else if (depth > 0 && !path.filename().string().starts_with('.') && is_folder(path))
      list_local(path, depth - 1, files);
  }
}

// The top of an index of gpuwheel's links only to the indexes below it, so its catalog tells where to look.
Listing list_own_index(std::string_view catalog, const std::string& project,
                       const std::function<Listing(const std::string& key)>& read_page) {
  Listing files;
  std::set<std::string> pages;
  for (const index::Entry& entry : index::read_catalog(catalog)) {
    if (entry.project() == project)
      pages.insert(entry.variant.folder() + project + "/index.html");
    else
      files.push_back({.name = entry.name.to_string()});
  }
  for (const std::string& page : pages) append(files, read_page(page));
  return files;
}

Listing list_path(const Path& path, const std::string& project) {
  if (is_file(path) && path.extension() != ".whl") return read_list_file(path.string());
  if (is_file(path)) return {{path.filename().string(), std::filesystem::absolute(path).string()}};
  if (!is_folder(path))
    throw Error::usage(fmt::format("there is no file or folder `{}`", path), "",
                       "--from takes a folder, an index URL, github:owner/repo, or a file that names wheels");
  Listing files;
  list_local(path, 3, files);
  // The pages of GitHub releases lie in a folder without their wheels.
  if (!files.empty() || !is_file(path / index::catalog_key)) return files;
  return list_own_index(read_file(path / index::catalog_key), project,
                        [&](const std::string& key) { return read_list_file((path / key).string()); });
}

Listing links_of(const Page& page) {
  if (!page.response.ok())
    throw Error(fmt::format("cannot read {}", without_secrets(page.url)),
                fmt::format("the server answered {}", page.response.status));
  return parse_index_page(page.body, page.url);
}

Listing list_web(const std::string& url, const std::string& project) {
  const std::string name = Url::parse(url).file_name();
  if (name.ends_with(".whl")) return {wheel_at(url)};
  if (matches_any(lower(name), "*.txt *.in *.toml uv.lock")) return read_list_file(url);
  const bool is_page = name.ends_with(".html");
  if (auto files = is_page ? std::nullopt : read_index(url, project); files && !files->empty()) return *files;
  // The URL may be the project's own page, a plain page of links, or the top of an index, which S3 does not
  // serve.
  const Page page = fetch_page(url);
  if (!page.response.ok() || index::is_own_page(page.body)) {
    const std::string top = is_page || url.ends_with('/') ? url : url + "/";
    if (const Page catalog = fetch_page(resolve_url(top, index::catalog_key)); catalog.response.ok())
      return list_own_index(catalog.body, project, [&](const std::string& key) {
        return links_of(fetch_page(resolve_url(top, key)));
      });
  }
  return links_of(page);
}

// Unlike an upload, this does not wait for a rate limit to end.
Value ask_github(const std::string& place, const HttpRequest& request) {
  const Page page = fetch_page(request.url, request.headers);
  if (page.response.ok()) return parse_json(page.body, "GitHub's answer");
  throw Error(fmt::format("cannot list `{}`", place), fmt::format("GitHub answered {}", page.response.status),
              page.response.status == 404
                  ? "check the names of the repository and the tag"
                  : "set GITHUB_TOKEN: without a valid one, GitHub allows few requests an hour");
}

void add_assets(const Value& release, Listing& files) {
  if (release["draft"].boolean()) return;
  std::set<std::string> names;
  for (const Value& asset : release["assets"].items())
    if (asset["state"].is_null() || asset["state"].text() == "uploaded") names.insert(asset["name"].text());
  for (const Value& asset : release["assets"].items())
    if (const std::string& name = asset["name"].text(); names.contains(name))
      files.push_back({.name = name,
                       .url = asset["browser_download_url"].text(),
                       .sha256 = store::asset_sha256(asset),
                       .yanked = names.contains(name + index::yank_suffix),
                       .has_metadata = names.contains(name + index::metadata_suffix)});
}

Listing list_github(const std::string& place) {
  const std::size_t at = std::min(place.find('@'), place.size());
  const Strings names = split(place.substr(0, at).substr(place.find(':') + 1), "/");
  if (names.size() != 2)
    throw Error::usage(fmt::format("`{}` names no repository", place), "",
                       "write it like github:owner/repo, or github:owner/repo@tag");
  const store::GitHubApi api(percent_encode(join(names, "/"), "/"), {});
  const auto ask = [&](const std::string& path) { return ask_github(place, api.request("GET", path)); };
  Listing files;
  if (at < place.size()) {
    add_assets(ask("/releases/tags/" + percent_encode(place.substr(at + 1))), files);
    return files;
  }
  // Each release comes with all its assets, so a larger page can time out.
  constexpr std::size_t page_size = 30;
  constexpr int most_pages = 20;
  for (int number = 1; number <= most_pages; ++number) {
    const Value page = ask(fmt::format("/releases?per_page={}&page={}", page_size, number));
    for (const Value& release : page.items()) add_assets(release, files);
    if (page.items().size() < page_size) return files;
  }
  report::warning(fmt::format("only the newest {} releases of `{}` were read; name an older one with @tag",
                              most_pages * page_size, place));
  return files;
}

// A page on the web must not point at this machine's files.
Listing only_on_the_web(Listing files) {
  std::erase_if(files, [](const IndexFile& file) { return !file.url.empty() && !is_web_url(file.url); });
  return files;
}

}  // namespace

std::string as_github_place(const std::string& place) {
  const Url url = Url::parse(place);
  const Strings parts = split(url.path, "/");
  if (!is_web_url(place) || lower(url.host) != "github.com" || parts.size() < 2) return place;
  std::string repository = fmt::format("github:{}/{}", parts[0], parts[1]);
  if (parts.size() == 2 || (parts.size() == 3 && parts[2] == "releases")) return repository;
  if (parts.size() < 5 || parts[2] != "releases" || parts[3] != "tag") return place;
  return fmt::format("{}@{}", repository, percent_decode(join({parts.begin() + 4, parts.end()}, "/")));
}

std::vector<IndexFile> list_wheels(const std::string& place, const std::string& project) {
  if (const std::string github = as_github_place(place); github.starts_with("github:"))
    return only_on_the_web(list_github(github));
  if (is_web_url(place)) return only_on_the_web(list_web(place, project));
  Listing files;
  for (const Path& path : expand_patterns({local_path(place)}))
    std::ranges::move(list_path(path, project), std::back_inserter(files));
  return files;
}

}  // namespace gpuwheel::pick
