#include "source/sdist.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "io/archive.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/report.h"
#include "io/simple_index.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "io/uv.h"
#include "io/web.h"

namespace gpuwheel::source {
namespace {

Path sdists_folder() {
  return gpuwheel_home() / "sources";
}

Path project_within(const Path& folder) {
  std::vector<Path> entries = list_folder(folder);
  std::erase(entries, folder / "__MACOSX");
  return entries.size() == 1 && is_folder(entries.front()) ? entries.front() : folder;
}

// uv knows the user's index, its credentials and the rules for versions. It has no download command, but
// can write a lock file; told that the package needs nothing, it does so without running setup.py.
// From its cache, uv would answer a range with an old release.
std::string locate_sdist(const std::string& requirement) {
  const std::string name = normal_project_name(requirement_name(requirement));
  const TemporaryFolder folder(sdists_folder());
  write_file(folder.path() / "uv.toml", fmt::format("dependency-metadata = [{{ name = \"{}\" }}]\n", name));
  write_file(folder.path() / "wanted.txt", requirement);
  Command command = uv_command({"pip", "compile", "wanted.txt", "--quiet", "--no-deps", "--no-binary", name,
                                "--universal", "--python-version", "3.14", "--no-python-downloads",
                                "--no-cache", "--output-file", "pylock.toml"});
  command.folder = folder.path();
  if (const Captured result = capture(command); result.status != 0)
    throw uv_failure(fmt::format("cannot find a source archive for `{}`", requirement), result.err,
                     "check the name and version, or give the project's git URL; write a folder as ./NAME");
  const Value lock = read_toml(folder.path() / "pylock.toml");
  for (const Value& package : lock["packages"].items()) {
    const Value& sdist = package["sdist"];
    const std::string& hash = sdist["hashes"]["sha256"].text();
    if (sdist["url"].is_string()) return sdist["url"].text() + (hash.empty() ? "" : "#sha256=" + hash);
    if (sdist["path"].is_string()) return (folder.path() / sdist["path"].text()).lexically_normal().string();
  }
  throw Error(fmt::format("`{}` has no source archive", requirement), "", "give the project's git URL");
}

// Lock files leave out the password that the index's address may hold.
std::string with_index_password(const std::string& url) {
  for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"})
    if (is_web_url(variable(name))) return resolve_url(variable(name), url);
  return url;
}

}  // namespace

bool looks_like_archive(std::string_view name) {
  return is_archive_name(name) || lower(name).ends_with(".whl");
}

std::string requirement_name(std::string_view text) {
  const std::string_view name = text.substr(0, text.find_first_of("[<>=!~;( @"));
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.'; };
  if (name.empty() || !(is_letter(name[0]) || is_digit(name[0])) || !std::ranges::all_of(name, allowed) ||
      contains(text, "\n"))
    return {};
  return std::string(name);
}

Path unpack_sdist(const Path& archive) {
  if (lower(archive.extension().string()) == ".whl")
    throw Error::usage(fmt::format("`{}` is a wheel, not a source", archive), "",
                       "to change its label, use `gpuwheel retag`");
  const Path folder = sdists_folder() / sha256_file(archive).substr(0, 12);
  const FileLock lock(folder.string() + ".lock", archive.filename().string());
  if (!is_folder(folder)) {
    const TemporaryFolder staged(sdists_folder());
    extract_archive(archive, staged.path() / "all");
    replace_file(staged.path() / "all", folder);
  }
  return project_within(folder);
}

Path download_sdist(const std::string& url) {
  const std::string fragment = Url::parse(url).fragment;
  std::string_view hash = fragment;
  if (!consume(hash, "sha256=")) hash = "";
  const Path archive = sdists_folder() / "archives" / sha256_hex(without_secrets(url)).substr(0, 12);
  if (hash.empty() || !is_file(archive))
    report::step(fmt::format("Downloading {}", Url::parse(url).file_name()));
  download({url, archive, std::string(hash)});
  return unpack_sdist(archive);
}

Path fetch_requirement(const std::string& requirement) {
  const Path memo = sdists_folder() / "requirements" / sha256_hex(requirement).substr(0, 12);
  Path known = is_file(memo) ? sdists_folder() / read_file(memo) : Path();
  const std::string specifier = requirement.substr(0, requirement.find(';'));
  if (is_folder(known) && contains(specifier, "==") && !contains(specifier, "*")) return known;
  const std::string location = locate_sdist(requirement);
  Path folder = is_web_url(location) ? download_sdist(with_index_password(location)) : unpack_sdist(location);
  write_file(memo, folder.lexically_relative(sdists_folder()).string());
  return folder;
}

}  // namespace gpuwheel::source
