#include "source/tags.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "source/git.h"
#include "wheel/package_version.h"

namespace gpuwheel::source {
namespace {

// The version follows the tag's name, which may itself hold a digit, as in `pytorch3d-v0.7`.
std::optional<wheel::PackageVersion> version_in_tag(std::string_view tag) {
  for (std::size_t start = 0; start < tag.size(); ++start)
    if (start == 0 || contains("-_/", tag.substr(start - 1, 1)))
      if (auto version = wheel::PackageVersion::parse(tag.substr(start))) return version;
  return std::nullopt;
}

}  // namespace

std::string newest_tag(const std::string& source, const std::string& glob) {
  const std::string url = parse_git_location(source).value().url;
  const std::string address = without_secrets(url);
  std::string listing;
  try {
    listing = git({}, {"ls-remote", "--tags", "--refs", "--", url});
  } catch (const Error& error) {
    throw Error("cannot list the tags of " + address, replace_all(error.cause(), url, address), error.hint());
  }
  std::string newest;
  std::optional<wheel::PackageVersion> newest_version;
  for (const std::string& word : split(listing, "\t\r\n")) {
    std::string_view tag = word;
    if (!consume(tag, "refs/tags/") || !glob_match(glob, tag)) continue;
    const auto version = version_in_tag(tag);
    if (!version || version->is_prerelease()) continue;
    if (newest_version && std::is_lteq(version->compare_public(*newest_version))) continue;
    newest = word;
    newest_version = version;
  }
  if (newest.empty())
    throw Error(fmt::format("{} has no release with a tag like `{}`", address, printable(glob)), "",
                "correct `tag` in [[project]]; `git ls-remote --tags URL` lists the tags");
  return newest;
}

std::string tagged_version(const Path& checkout) {
  Strings versions;
  for (const std::string& tag : split(ask_git(checkout, {"tag", "--points-at", "HEAD"}).value_or(""), "\r\n"))
    if (const auto version = version_in_tag(tag); version && version->release_parts > 1)
      versions.push_back(version->to_string());
  sort_unique(versions);
  return versions.size() == 1 ? versions[0] : "";
}

}  // namespace gpuwheel::source
