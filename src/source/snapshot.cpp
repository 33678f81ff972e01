#include "source/snapshot.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "io/digest.h"
#include "io/staged.h"
#include "platform/hash.h"
#include "platform/system.h"
#include "source/git.h"

namespace gpuwheel::source {
namespace {

constexpr std::size_t most_files = 1'000'000;

using NameSet = std::set<std::string>;

// The names that git lists, and the folders above them.
NameSet git_names(const Path& root, const Strings& arguments, bool with_folders) {
  NameSet names;
  for (std::string name : split(ask_git(root, arguments).value_or(""), std::string_view("\0", 1))) {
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

class Walker {
 public:
  Walker(Snapshot& snapshot, const Source& source, std::vector<Path> outputs)
      : snapshot_(&snapshot), pristine_(source.fetched), outputs_(std::move(outputs)) {
    if (snapshot.commit.empty()) return;
    tracked_ = git_names(snapshot.root, {"ls-files", "-z", "--recurse-submodules"}, true);
    if (pristine_) return;
    ignored_ =
        git_names(snapshot.root,
                  {"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}, false);
    if (!snapshot.project.empty()) new_code_ = new_code(snapshot.root);
  }

  // `ignored` by git, and `stale` by its name, hold for all that lies in a folder.
  void walk(const Path& folder, bool ignored, bool stale) {
    check_interrupt();
    const std::vector<Path> entries = list_folder(snapshot_->root / folder);
    if (entries.empty() && !stale) snapshot_->files.push_back(folder);
    if (std::ranges::count(entries, snapshot_->root / folder / ".git") > 0 &&
        ask_git(snapshot_->root / folder, {"rev-parse", "--show-prefix", "--verify", "HEAD"}))
      snapshot_->repositories.push_back(folder);
    for (const Path& entry : entries) {
      const Path name = folder / entry.filename();
      const FileStatus status = status_of(entry, false);
      const bool is_ignored = ignored || ignored_.contains(name.generic_string());
      if (status.kind == FileStatus::Kind::other || entry.filename() == ".git") continue;
      const bool is_stale = !pristine_ && (stale || looks_stale(name, status, is_ignored));
      if (is_stale && !tracked_.contains(name.generic_string())) continue;
      if (status.kind == FileStatus::Kind::folder)
        walk(name, is_ignored, is_stale);
      else
        snapshot_->files.push_back(name);
    }
    if (snapshot_->files.size() > most_files)
      throw Error::usage(fmt::format("`{}` holds more than {} files", snapshot_->root, most_files), "",
                         "name the project's own folder");
  }

 private:
  bool looks_stale(const Path& name, const FileStatus& status, bool ignored) const {
    if (const Path& project = snapshot_->project;
        !project.empty() && *name.lexically_relative(project).begin() == "..") {
      if (*project.lexically_relative(name).begin() != "..") return false;
      // Other untracked files beside the project may be data sets or unrelated work.
      if (!new_code_.contains(name.generic_string())) return true;
    }
    return status.kind == FileStatus::Kind::folder ? is_stale_folder(name)
                                                   : is_stale_file(name, status, ignored);
  }

  bool is_stale_folder(const Path& name) const {
    const Path folder = snapshot_->root / name;
    const std::string leaf = name.filename().string();
    // An unpacked sdist has no other list of its data files.
    if (leaf.ends_with(".egg-info")) return !is_file(snapshot_->root / snapshot_->project / "PKG-INFO");
    return matches_any(leaf, "__pycache__ .eggs .tox .nox .*_cache .vs .idea") ||
           (name.parent_path() == snapshot_->project &&
            matches_any(leaf, "build _skbuild dist wheelhouse")) ||
           std::ranges::count(outputs_, folder) > 0 ||
           std::ranges::any_of(Strings{"pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG"},
                               [&](const std::string& mark) {
                                 return status_of(folder / mark).kind != FileStatus::Kind::missing;
                               });
  }

  static bool is_stale_file(const Path& name, const FileStatus& status, bool ignored) {
    const std::string leaf = name.filename().string();
    // `libx.so` may be a library that the project bundles; `_x.so` is a module built in place.
    return matches_any(leaf, "*.pyc *.pyd *.o *.whl *.log nohup.out .gpuwheel-*") ||
           (leaf.ends_with(".so") && (ignored || !leaf.starts_with("lib"))) ||
           (ignored && (status.size > 256 * mib || matches_any(leaf, "*.dll *.obj")));
  }

  Snapshot* snapshot_;
  bool pristine_;
  std::vector<Path> outputs_;
  NameSet tracked_;
  NameSet ignored_;
  NameSet new_code_;
};

// A project in a larger repository may use files beside it, and takes its version from the tags.
void locate_root(Snapshot& snapshot, const Source& source) {
  snapshot.root = source.folder;
  const Strings answer =
      split_lines(ask_git(source.folder, {"rev-parse", "--show-prefix", "--verify", "HEAD"}).value_or(""));
  if (answer.size() != 2) {
    try {
      if (status_of(source.folder / ".git").kind != FileStatus::Kind::missing)
        git(source.folder, {"rev-parse", "--git-dir"});
    } catch (const Error& error) {
      snapshot.git_fault = error.message();
    }
    return;
  }
  if (!answer[0].empty()) {
    if (ask_git(source.folder, {"ls-files"}).value_or("").empty()) return;
    snapshot.project = Path(answer[0]).parent_path().make_preferred();
    snapshot.root = Path(git(source.folder, {"rev-parse", "--show-toplevel"})).make_preferred();
  }
  snapshot.commit = answer[1];
}

// Nothing unless `path` is a link that a copy could keep.
std::optional<Path> link_target(const Path& path) {
  if (!can_make_links() || status_of(path, false).kind != FileStatus::Kind::link) return std::nullopt;
  return std::filesystem::read_symlink(path);
}

std::string digest_of(const Snapshot& snapshot) {
  Hasher hasher;
  hasher.update(snapshot.commit);
  if (!snapshot.commit.empty())
    hasher.update(ask_git(snapshot.root, {"describe", "--tags", "--always"}).value_or(""));
  for (const Path& name : snapshot.files) {
    const Path file = snapshot.root / name;
    hasher.update(fmt::format("\n{}\n{}", name.generic_string(), is_file(file) ? sha256_file(file) : ""));
    if (const std::optional<Path> target = link_target(file)) hasher.update(target->string());
  }
  return to_hex(hasher.finish());
}

// Whether the link stays inside the copy, so that it can remain one.
bool is_inner_link(const Snapshot& snapshot, const Path& name) {
  const std::optional<Path> written = link_target(snapshot.root / name);
  if (!written) return false;
  const Path target = (name.parent_path() / *written).lexically_normal();
  return target.is_relative() && *target.begin() != "..";
}

// Following such a link would never end.
bool leads_to_own_parent(const Path& link) {
  const auto real = [](const Path& path) { return (std::filesystem::weakly_canonical(path) / "").string(); };
  return real(link.parent_path()).starts_with(real(link));
}

// A link that leads out stands for what it leads to, so that the build cannot write through it.
void add_linked_folders(Snapshot& snapshot) {
  for (std::size_t i = 0; i < snapshot.files.size() && snapshot.files.size() < most_files; ++i) {
    const Path name = snapshot.files[i];
    if (name.filename() == ".git" || !is_folder(snapshot.root / name) || is_inner_link(snapshot, name) ||
        leads_to_own_parent(snapshot.root / name))
      continue;
    for (const Path& entry : list_folder(snapshot.root / name))
      if (entry.filename() != ".git") snapshot.files.push_back(name / entry.filename());
  }
}

}  // namespace

Snapshot take_snapshot(const Source& source, const std::vector<Path>& outputs) {
  Snapshot snapshot;
  locate_root(snapshot, source);
  Walker(snapshot, source, outputs).walk({}, false, false);
  add_linked_folders(snapshot);
  snapshot.digest = digest_of(snapshot);
  return snapshot;
}

Path copy_snapshot(const Snapshot& snapshot, const Path& destination) {
  for (const Path& repository : snapshot.repositories)
    share_repository(snapshot.root / repository, destination / repository);
  for (const Path& name : snapshot.files) {
    const Path from = snapshot.root / name;
    if (is_inner_link(snapshot, name)) {
      create_folder((destination / name).parent_path());
      std::filesystem::copy_symlink(from, destination / name);
    } else if (is_folder(from)) {
      create_folder(destination / name);
    } else if (is_file(from)) {
      copy_whole_file(from, destination / name);
      // nvcc's line tables hold this time, and make goes by it.
      std::error_code ignored;
      std::filesystem::last_write_time(destination / name, std::filesystem::last_write_time(from, ignored),
                                       ignored);
    }
  }
  return snapshot.project.empty() ? destination : destination / snapshot.project;
}

}  // namespace gpuwheel::source
