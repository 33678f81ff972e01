#include "source/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "platform/files.h"
#include "platform/system.h"
#include "source/git.h"
#include "source/sdist.h"

namespace gpuwheel::source {
namespace {

Source source_at(const Path& folder, const Path& named_after, bool fetched) {
  std::string name = named_after.filename().string().substr(0, 40);
  std::ranges::replace_if(
      name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-' && c != '.'; }, '_');
  return {folder, name.empty() ? "project" : name, fetched};
}

Source local_folder(const Path& path) {
  Path folder = std::filesystem::absolute(path).lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  return source_at(folder, folder, false);
}

Source unpacked(const Path& folder) {
  return source_at(folder, folder, true);
}

// In `--os linux windows`, the last word must not fetch and run a stranger's package of that name.
bool is_value_of_an_option(const std::string& text) {
  const std::string word = lower(text);
  const std::string_view number =
      std::string_view(word).substr(std::min(word.find_first_of("0123456789"), word.size()));
  const bool is_numbered = !number.empty() && includes({"", "cp", "cu", "cuda", "rocm", "sm_", "gfx"},
                                                       word.substr(0, word.size() - number.size()));
  return includes({"linux", "windows", "cpu", "native", "default"}, word) ||
         (is_numbered && number.find_first_not_of("0123456789.+acfptx") == std::string_view::npos);
}

Source find_source(const std::string& text, const Path& base, const std::string& revision) {
  const Path path = base / (text.empty() ? "." : text);
  if (is_folder(path)) return local_folder(path);
  if (is_file(path)) {
    if (includes({"gpuwheel.toml", "pyproject.toml", "setup.py"}, path.filename().string()))
      return local_folder(std::filesystem::absolute(path).parent_path());
    if (text.ends_with(".toml"))
      throw Error::usage(fmt::format("`{}` is not a source", text), "", "name a configuration with --config");
    return unpacked(unpack_sdist(path));
  }
  if (std::optional<GitLocation> location = parse_git_location(text)) {
    if (!revision.empty()) location->ref = revision;
    const Path name = location->subdirectory.empty() ? Path(location->url).stem() : location->subdirectory;
    return source_at(check_out(*location), name, true);
  }
  if (is_web_url(text)) return unpacked(download_sdist(text));
  if (is_value_of_an_option(text))
    throw Error::usage(
        fmt::format("unexpected argument `{}`", text), "",
        "repeat an option to give it several values; for a package of that name, add its version");
  if (requirement_name(text).empty() || looks_like_archive(text))
    throw Error::usage(fmt::format("cannot find the source `{}`", text), "there is no such file or folder",
                       "name a folder, an sdist, a git URL, or a requirement such as causal-conv1d==1.7.0");
  const bool is_pinned = !revision.empty() && !contains(text, "@");
  return unpacked(fetch_requirement(is_pinned ? requirement_name(text) + "==" + revision : text));
}

}  // namespace

Source fetch_source(const std::string& text, const Path& base, const std::string& revision) {
  Source source = find_source(text, base, revision);
  if (source.fetched)
    source.request = is_file(base / text) ? std::filesystem::absolute(base / text).string() : text;
  return source;
}

}  // namespace gpuwheel::source
