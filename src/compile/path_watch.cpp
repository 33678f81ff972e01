#include "compile/path_watch.h"

#include "compile/invocation.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

[[noreturn]] void path_changed(const std::string& path) {
  throw Uncacheable(fmt::format("{} changed during the compile", path));
}

bool is_same_folder(const std::optional<FileStamp>& a, const std::optional<FileStamp>& b) {
  return a && b ? a->device == b->device && a->node == b->node : a.has_value() == b.has_value();
}

}  // namespace

PathWatch::PathWatch(const Strings& folders) {
  for (const std::string& path : folders) {
    Folder& folder = folders_.emplace_back(Folder{path, folder_stamp(path), {}});
    for (const Path& entry : list_folder(path)) folder.names.insert(lower(entry.filename().string()));
  }
}

void PathWatch::check_folders(std::int64_t began) const {
  std::set<Path> on_the_way;
  for (const Folder& folder : folders_) {
    if (!is_same_folder(folder.stamp, folder_stamp(folder.path))) path_changed(folder.path);
    std::error_code missing;
    for (Path part : {Path(folder.path), std::filesystem::canonical(folder.path, missing)})
      for (; part.has_relative_path(); part = part.parent_path()) on_the_way.insert(part);
  }
  // A link that was turned and turned back shows only in its own time, and so does a folder that was away.
  for (const Path& part : on_the_way) check_inner_folder(part.string(), began);
}

void PathWatch::check_link(const std::string& path, std::int64_t began) {
  if (const FileStatus status = status_of(path, false);
      status.kind == FileStatus::Kind::link && status.modified >= began)
    path_changed(path);
}

void PathWatch::check_inner_folder(const std::string& path, std::int64_t began) {
  check_link(path, began);
  // A new entry, such as an object, moves both times of a folder. Renaming the folder moves this one alone.
  if (const std::optional<FileStamp> stamp = folder_stamp(path);
      stamp && stamp->changed >= began && stamp->modified < began)
    path_changed(path);
}

void PathWatch::check_was_absent(const std::string& path, std::int64_t began) const {
  const Path parent = Path(path).has_parent_path() ? Path(path).parent_path() : ".";
  const std::optional<FileStamp> stamp = folder_stamp(parent.string());
  if (!stamp || stamp->modified < began) return;
  // Builds write objects into the folders that they search, so there the earlier names decide.
  for (const Folder& folder : folders_)
    if (is_same_folder(folder.stamp, stamp) && !folder.names.contains(lower(Path(path).filename().string())))
      return;
  path_changed(path);
}

}  // namespace gpuwheel::compile
