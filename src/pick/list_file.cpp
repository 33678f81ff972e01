#include "pick/list_file.h"

#include <set>

#include "base/error.h"
#include "base/url.h"
#include "io/report.h"
#include "io/text_file.h"
#include "io/web.h"
#include "pick/wheel_list.h"
#include "wheel/name.h"

namespace gpuwheel::pick {
namespace {

constexpr std::size_t most_list_files = 1000;

// pip looks for a relative path in the working folder, and people expect it beside the list.
std::string locate_listed(const std::string& written, const std::string& list) {
  if (is_web_url(written)) return written;
  if (is_web_url(list)) return resolve_url(list, written);
  const Path path = local_path(written);
  const Path beside = std::filesystem::absolute(list).parent_path() / path;
  return (is_file(path) && !is_file(beside) ? std::filesystem::absolute(path) : beside)
      .lexically_normal()
      .string();
}

WheelList parse_list_file(const std::string& location) {
  const std::string text = read_list_text(location);
  const bool on_the_web = is_web_url(location);
  const std::string name =
      lower(on_the_web ? Url::parse(location).file_name() : Path(location).filename().string());
  if (!on_the_web && (matches_any(name, "*.html *.htm") || trim(text).starts_with('<'))) {
    const Path page = std::filesystem::absolute(location);
    const std::string path = percent_encode(page.generic_string(), "/:");
    return {.wheels = parse_index_page(text, (path.starts_with('/') ? "file://" : "file:///") + path)};
  }
  // A file from the web could send this machine's secrets to its own server.
  Variables variables = on_the_web ? Variables() : Variables::inherited();
  if (!on_the_web && variables.get("PROJECT_ROOT").empty())
    variables.set("PROJECT_ROOT", std::filesystem::absolute(location).parent_path().generic_string());
  if (matches_any(name, "*.toml uv.lock"))
    return wheels_in_toml(parse_toml(text, without_secrets(location)), variables);
  return parse_wheel_list(text, variables);
}

void add_list_file(const std::string& location, std::set<std::string>& seen, std::vector<IndexFile>& files) {
  if (!seen.insert(location).second) return;
  const std::string shown = printable(without_secrets(location));
  if (seen.size() > most_list_files)
    throw Error::usage(fmt::format("cannot read `{}`", shown),
                       fmt::format("more than {} requirements files include each other", most_list_files));
  WheelList list = parse_list_file(location);
  for (IndexFile& file : list.wheels) {
    if (file.name.ends_with(".whl") && !wheel::WheelName::parse(file.name))
      report::warning(fmt::format("{}: `{}` is not the name of a wheel", shown, printable(file.name)));
    const bool is_bare_name = file.url.find_first_of("/\\") == std::string::npos;
    file.url = locate_listed(file.url, location);
    if (is_bare_name && !is_web_url(file.url) && !is_file(file.url)) file.url.clear();
    files.push_back(std::move(file));
  }
  for (const std::string& index : list.indexes)
    report::note(fmt::format("{} names {}; to look there too, add it to --from", shown,
                             printable(without_secrets(index))));
  for (const std::string& included : list.included) {
    const std::string next = locate_listed(included, location);
    if (is_web_url(next) || !is_web_url(location)) add_list_file(next, seen, files);
  }
}

}  // namespace

std::string read_list_text(const std::string& location) {
  if (!is_web_url(location)) return read_text(location);
  const Page page = fetch_page(location, {}, 64 * mib);
  if (page.response.ok()) return decode_text(page.body);
  throw Error(fmt::format("cannot read {}", without_secrets(location)),
              fmt::format("the server answered {}", page.response.status));
}

std::vector<IndexFile> read_list_file(const std::string& location) {
  std::set<std::string> seen;
  std::vector<IndexFile> files;
  add_list_file(location, seen, files);
  return files;
}

std::string local_path(std::string_view text) {
  if (!consume(text, "file:")) return std::string(text);
  const bool has_host = consume(text, "//");
  if (has_host && text.starts_with("localhost/")) consume(text, "localhost");
  const std::string path = percent_decode(text.substr(0, text.find('#')));
  // What begins with neither a slash nor a drive names the server of a share.
  if (has_host && !path.starts_with('/') && !glob_match("?:*", path)) return "//" + path;
  return path.substr(glob_match("/?:*", path) ? 1 : 0);
}

}  // namespace gpuwheel::pick
