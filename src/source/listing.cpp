#include "source/listing.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "io/text_file.h"
#include "platform/system.h"
#include "platform/variables.h"
#include "source/git.h"

namespace gpuwheel::source {
namespace {

constexpr std::size_t most_files = 1'000'000;
constexpr std::uint64_t large_file = 256 * mib;
constexpr int most_link_steps = 40;  // as in Linux

using NameSet = std::set<std::string>;

Strings git_list(const Path& folder, const Strings& arguments) {
  return split(git(folder, arguments), std::string_view("\0", 1));
}

// The names that git lists, and the folders above them.
NameSet git_names(const Path& root, const Strings& arguments, bool with_folders) {
  NameSet names;
  for (std::string name : git_list(root, arguments)) {
    if (name.ends_with('/')) name.pop_back();
    while (names.insert(name).second && with_folders && contains(name, "/")) name.erase(name.rfind('/'));
  }
  return names;
}

// Source files that git neither tracks nor ignores, and the folders above them.
NameSet new_code(const Path& root) {
  Strings arguments{"ls-files", "-z", "--others", "--exclude-standard", "--", "*CMakeLists.txt"};
  for (const std::string& suffix : split("h hh hpp cuh inl inc c cc cpp cxx cu hip py cmake", " "))
    arguments.push_back("*." + suffix);
  return git_names(root, arguments, true);
}

bool lies_in(const Path& path, const Path& folder) {
  const Path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool leads_to_own_parent(const Path& link) {
  std::error_code missing;
  for (Path above = link; above.has_relative_path();) {
    above = above.parent_path();
    if (std::filesystem::equivalent(link, above, missing)) return true;
  }
  return false;
}

// A file or a folder on the walk, with what it inherits from the folders above it.
struct WalkNode {
  Path name;    // in the copy
  Path origin;  // on the disk
  bool ignored = false;
  bool stale = false;            // only what git tracks is taken
  bool wanted = false;           // it lies in a Python package, or a build script names it or its folder
  std::vector<Path> followed{};  // the targets of the links that led here
};

class Walker {
 public:
  Walker(Listing& listing, const Source& source, const Surroundings& surroundings)
      : listing_(&listing),
        root_(std::filesystem::canonical(listing.root)),
        pristine_(source.fetched),
        leftovers_(source.folder, surroundings) {
    if (listing.commit.empty() || pristine_) return;
    tracked_ = git_names(root_, {"ls-files", "-z", "--recurse-submodules"}, true);
    ignored_ = git_names(
        root_, {"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}, false);
    if (!listing.project.empty()) new_code_ = new_code(root_);
  }

  // Links wait until the end, because what becomes of a link depends on whether the copy has its target.
  void walk_all() {
    walk({.origin = root_});
    while (!links_.empty())
      for (const WalkNode& link : std::exchange(links_, {})) visit_link(link);
  }

 private:
  void walk(const WalkNode& folder) {
    check_interrupt();
    const std::vector<Path> entries = list_folder(folder.origin);
    present_.insert(folder.name);
    if (entries.empty() && !folder.stale && !leftovers_.is_out(folder.origin))
      listing_->items.push_back({Item::Kind::empty_folder, folder.name});
    if (folder.followed.empty() && std::ranges::count(entries, folder.origin / ".git") > 0)
      add_repository(folder);
    const bool is_package = !leads_to_project(folder.name) && is_file(folder.origin / "__init__.py");
    for (const Path& entry : entries) {
      if (entry.filename() == ".git") continue;
      WalkNode node = folder;
      node.name /= entry.filename();
      node.origin = entry;
      node.ignored |= ignored_.contains(git_name(entry));
      node.wanted |=
          is_package || (!leads_to_project(node.name) && leftovers_.is_named(entry.filename().string()));
      if (written_target(entry)) {
        links_.push_back(node);
      } else if (status_of(entry, false).kind != FileStatus::Kind::link) {
        visit(node, entry);
      } else if (!leads_to_own_parent(entry)) {
        follow(node, entry);
      }
    }
    if (listing_->items.size() > most_files)
      throw Error::usage(fmt::format("`{}` holds more than {} files", listing_->root, most_files), "",
                         "name the project's own folder");
  }

  // `content` is the node's origin, or what a link there leads to.
  void visit(WalkNode node, const Path& content) {
    const FileStatus status = status_of(content);
    if (!admit(node, content, status)) return;
    const bool tracked = tracked_.contains(git_name(content));
    node.origin = content;
    if (status.kind == FileStatus::Kind::folder) walk(node);
    if (status.kind != FileStatus::Kind::file) return;
    const bool compiled = is_compiled(node.name.filename().string());
    const bool unversioned = !pristine_ && !tracked && (node.ignored || !node.followed.empty());
    // Data sets and checkpoints.
    if (unversioned && status.size > large_file && !node.wanted && !compiled) {
      listing_->too_large.push_back(node.name);
      return;
    }
    present_.insert(node.name);
    listing_->items.push_back({Item::Kind::file, node.name, content,
                               unversioned ? std::nullopt : stamp_of(content.string()),
                               compiled && !tracked && !pristine_});
  }

  // Sets `node.stale`, and returns whether the copy gets the node.
  bool admit(WalkNode& node, const Path& content, const FileStatus& status) const {
    if (pristine_) return true;
    const bool tracked = tracked_.contains(git_name(node.origin));
    if (tracked && status.kind != FileStatus::Kind::folder) return true;
    node.stale = node.stale || looks_stale(node, content, status);
    return tracked || !node.stale;
  }

  bool looks_stale(const WalkNode& node, const Path& content, const FileStatus& status) const {
    const std::string leaf = node.name.filename().string();
    const Path& project = listing_->project;
    const bool beside = !project.empty() && !lies_in(node.name, project);
    if (leads_to_project(node.name)) return false;
    // Other untracked files beside the project may be data sets or unrelated work.
    if (beside && !node.wanted && !new_code_.contains(node.name.generic_string())) return true;
    if (status.kind == FileStatus::Kind::folder)
      return leftovers_.is_stale_folder(content, leaf, node.name.parent_path() == project);
    return status.kind == FileStatus::Kind::file && leftovers_.is_stale_file(content, leaf);
  }

  // A link stays a link where the copy has its target. Any other link gives way to its target, so that no
  // file is missing, and the build cannot write through it.
  void visit_link(WalkNode link) {
    const Path written = *written_target(link.origin);
    const Path content = resolved(link.origin);
    const FileStatus status = status_of(content);
    const Path in_copy = ((link.name.parent_path() / written).lexically_normal() / "").parent_path();
    const Path target = in_copy == "." ? Path() : in_copy;
    const bool inner = !target.has_root_path() && (target.empty() || *target.begin() != "..") &&
                       resolved(root_ / target) == content;
    const bool is_there = status.kind == FileStatus::Kind::missing || present_.contains(target);
    if (can_make_links() && inner && is_there) {
      if (admit(link, content, status)) listing_->items.push_back({Item::Kind::link, link.name, written});
      return;
    }
    // Following a link to a folder above, or in a loop, would never end.
    if ((content != root_ && lies_in(root_, content)) || std::ranges::count(link.followed, content) > 0)
      return;
    follow(link, content);
  }

  void follow(WalkNode link, const Path& content) {
    if (const auto owner = git_links_.find(link.origin); owner != git_links_.end() && link.followed.empty()) {
      Repository& repository = listing_->repositories[owner->second];
      repository.replaced_links.push_back(
          link.origin.lexically_relative(root_ / repository.name).generic_string());
    }
    link.followed.push_back(content);
    visit(link, content);
  }

  void add_repository(const WalkNode& folder) {
    if (!ask_git(folder.origin, {"rev-parse", "--verify", "HEAD"})) return;
    const bool writes_stubs = ask_git(folder.origin, {"config", "--bool", "core.symlinks"}) == "false";
    for (const std::string& line : git_list(folder.origin, {"ls-files", "-z", "--stage"})) {
      if (!line.starts_with("120000 ")) continue;
      const Path link = (folder.origin / line.substr(line.find('\t') + 1)).make_preferred();
      git_links_[link] = listing_->repositories.size();
      // Git for Windows writes a link as a text file that holds the target. A longer file has replaced the
      // link.
      const FileStatus status = status_of(link, false);
      if (status.kind != FileStatus::Kind::file || status.size == 0 || status.size > 4 * kib) continue;
      const std::string text = read_file(link);
      if (printable(text) == text && !contains(text, "\n") &&
          (writes_stubs || status_of(link.parent_path() / text).kind != FileStatus::Kind::missing))
        stubs_[link] = Path(text).make_preferred();
    }
    listing_->repositories.push_back({folder.name});
  }

  // Nothing unless `path` is a link, or a text file that stands for one.
  std::optional<Path> written_target(const Path& path) const {
    if (const auto stub = stubs_.find(path); stub != stubs_.end()) return stub->second;
    if (status_of(path, false).kind != FileStatus::Kind::link) return std::nullopt;
    // Windows has junctions too, and MinGW's library reads no link. There the walk passes through them.
    return can_make_links() ? std::optional(std::filesystem::read_symlink(path)) : std::nullopt;
  }

  // `path` without links of either kind; empty when they form a loop.
  Path resolved(const Path& path) const {
    std::vector<Path> rest(path.begin(), path.end());
    Path done;
    for (int steps = 0; !rest.empty();) {
      const Path part = rest.front();
      rest.erase(rest.begin());
      if (part.empty() || part == ".") continue;
      const Path next = part == ".." ? done.parent_path() : done / part;
      const std::optional<Path> target = next.has_relative_path() ? written_target(next) : std::nullopt;
      if (target && ++steps > most_link_steps) return {};
      if (target)
        rest.insert(rest.begin(), target->begin(), target->end());
      else
        done = next;
    }
    return done.make_preferred();
  }

  bool leads_to_project(const Path& name) const { return lies_in(listing_->project, name); }

  std::string git_name(const Path& origin) const { return origin.lexically_relative(root_).generic_string(); }

  Listing* listing_;
  Path root_;  // without links
  bool pristine_;
  Leftovers leftovers_;
  NameSet tracked_;
  NameSet ignored_;
  NameSet new_code_;
  std::map<Path, std::size_t> git_links_;  // each link that git tracks, and the index of its repository
  std::map<Path, Path> stubs_;             // the tracked links that are text files, and their targets
  std::set<Path> present_;                 // the files and folders of the copy so far
  std::vector<WalkNode> links_;
};

bool asks_git(const Path& project) {
  std::string text;
  for (const char* name : {"setup.py", "setup.cfg", "pyproject.toml", "CMakeLists.txt"})
    if (is_file(project / name)) text += lower(read_file(project / name));
  return std::ranges::any_of(Strings{"scm", "vcs", "versioneer", "versioning", "\"git\"", "'git'", "git rev-",
                                     "git describe", "git log", "package(git"},
                             [&](const std::string& sign) { return contains(text, sign); });
}

// Without git, a build would take another version, and could not tell tracked files from leftovers.
void refuse_unreadable_repository(Path folder) {
  // Many Windows machines have a clone but no git. It counts as a plain folder, unless the project needs git.
  if (!find_program("git", Variables::inherited()) && !asks_git(folder)) return;
  while (!is_file(folder / ".git") && !is_file(folder / ".git" / "HEAD")) {
    if (!folder.has_relative_path()) return;
    folder = folder.parent_path();
  }
  try {
    git(folder, {"rev-parse", "--git-dir"});
  } catch (const Error& error) {
    throw Error::usage(fmt::format("cannot read the git repository in `{}`", folder), error.message(),
                       "make `git status` work there, or build a copy of the project without `.git`")
        .with_id("git-unreadable");
  }
}

// A project in a larger repository may use files beside it, and takes its version from the tags.
void locate_root(Listing& listing, const Source& source) {
  listing.root = source.folder;
  const Strings answer =
      split_lines(ask_git(source.folder, {"rev-parse", "--show-prefix", "--verify", "HEAD"}).value_or(""));
  if (answer.size() != 2) {
    if (!source.fetched) refuse_unreadable_repository(source.folder);
    return;
  }
  if (!answer[0].empty()) {
    if (git(source.folder, {"ls-files"}).empty()) return;
    listing.project = Path(answer[0]).parent_path().make_preferred();
    listing.root = Path(git(source.folder, {"rev-parse", "--show-toplevel"})).make_preferred();
  }
  listing.commit = answer[1];
  listing.description = ask_git(listing.root, {"describe", "--tags", "--always"}).value_or("");
}

}  // namespace

Listing list_project(const Source& source, const Surroundings& surroundings) {
  Listing listing;
  locate_root(listing, source);
  Walker(listing, source, surroundings).walk_all();
  return listing;
}

}  // namespace gpuwheel::source
