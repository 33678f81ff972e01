#include "source/submodules.h"

#include "base/error.h"
#include "io/archive.h"
#include "source/git.h"
#include "source/snapshot.h"

namespace gpuwheel::source {
namespace {

// `../glm.git` is relative to the origin, or to the repository's own folder where it has none.
std::string absolute_url(const Path& root, std::string_view url) {
  if (!url.starts_with("./") && !url.starts_with("../")) return std::string(url);
  std::string base = ask_git(root, {"config", "remote.origin.url"}).value_or(root.generic_string());
  while (base.ends_with('/')) base.pop_back();
  std::string separator = "/";
  while (url.starts_with("./") || url.starts_with("../")) {
    if (consume(url, "./") || !consume(url, "../")) continue;
    const std::size_t cut = std::min(base.find_last_of("/:\\"), base.size());
    separator = cut < base.size() && base[cut] == ':' ? ":" : "/";
    base.resize(cut);
  }
  return base + separator + std::string(url);
}

}  // namespace

Submodules find_submodules(const Path& root) {
  Submodules found;
  if (!is_file(root / ".gitmodules") || status_of(root / ".git").kind == FileStatus::Kind::missing)
    return found;
  const std::string paths =
      ask_git(root, {"config", "--file", ".gitmodules", "--null", "--get-regexp", R"(^submodule\..*\.path$)"})
          .value_or("");
  for (const std::string& entry : split(paths, std::string_view("\0", 1))) {
    const std::size_t line_end = entry.find('\n');
    if (line_end == std::string::npos) continue;
    const std::string url_key = entry.substr(0, entry.rfind('.', line_end)) + ".url";
    const std::string path = entry.substr(line_end + 1);
    // The mode of a submodule, its commit, and more.
    const Strings link = split(ask_git(root, {"ls-files", "--stage", "--", path}).value_or(""), " \t");
    if (link.size() < 2 || link[0] != "160000") continue;
    std::vector<Path> files = list_folder(root / path);
    std::erase(files, root / path / ".git");
    std::optional<std::string> url = ask_git(root, {"config", url_key});
    if (!url) url = ask_git(root, {"config", "--file", ".gitmodules", url_key});
    if (!files.empty())
      found.any_is_filled = true;
    else if (url)
      found.empty.push_back({path, absolute_url(root, *url), link[1]});
  }
  return found;
}

void fetch_submodule(const Submodule& submodule, const Path& copy) {
  const Path destination = copy / safe_member_path(submodule.path, ".gitmodules");
  try {
    const Source fetched{check_out({submodule.url, submodule.commit, {}}), "submodule", true};
    remove_tree(destination);
    copy_snapshot(take_snapshot(fetched, {}), destination);
  } catch (const Error& error) {
    throw Error(fmt::format("the submodule `{}` is empty", printable(submodule.path)), error.message(),
                "run `git submodule update --init --recursive` where the network allows it")
        .with_id("submodule-missing");
  }
}

}  // namespace gpuwheel::source
