#include "io/staged.h"

#include <chrono>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/units.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

std::string random_name() {
  return fmt::format("{:08x}", std::random_device{}() ^ own_process_id());
}

constexpr std::string_view staged_prefix = ".gpuwheel-";

// False also where the file system has no locks, so nothing is cleared there.
bool take_lock(File& file) {
  try {
    return file.try_lock();
  } catch (const Error&) {
    return false;
  }
}

bool is_first_visit(const Path& folder) {
  static std::mutex mutex;
  static std::set<Path> visited;
  const std::scoped_lock guard(mutex);
  return visited.insert(folder).second;
}

// The folder that a file named .gpuwheel-ID.lock stands for.
Path folder_of_lock(const Path& lock) {
  return lock.parent_path() / ("gw" + lock.stem().string().substr(staged_prefix.size()));
}

// A new file is not locked yet, and on a network share a lock may not reach other machines. So only a file
// that has not changed for this long can be abandoned.
constexpr std::chrono::seconds settling_time(2);

bool is_staged_name(const Path& path) {
  return glob_match(".gpuwheel-????????", path.stem().string()) &&
         includes({".tmp", ".lock"}, path.extension().string());
}

bool has_settled(const Path& path) {
  const auto settled = std::chrono::system_clock::now() - settling_time;
  return std::chrono::nanoseconds(status_of(path).modified) <= settled.time_since_epoch();
}

void remove_if_abandoned(const Path& path) {
  if (!has_settled(path)) return;
  try {
    File file(path);
    if (!take_lock(file)) return;
    if (path.extension() == ".lock") remove_tree(folder_of_lock(path));
    remove_tree(path);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another process was quicker
  }
}

void clear_abandoned(const Path& folder) {
  for (const Path& path : list_folder(folder.empty() ? "." : folder))
    if (is_staged_name(path)) remove_if_abandoned(path);
}

void find_staged(const Path& folder, std::vector<Path>& staged) {
  for (const Path& path : list_folder(folder)) {
    if (is_staged_name(path))
      staged.push_back(path);
    else if (!path.filename().string().starts_with('.') &&
             status_of(path, false).kind == FileStatus::Kind::folder)
      find_staged(path, staged);
  }
}

// Compilers, too, put up with a TMPDIR that is gone.
Path temporary_files() {
  std::error_code missing;
  const Path folder = std::filesystem::temp_directory_path(missing);
  return missing ? gpuwheel_home() / "tmp" : folder;
}

File new_locked_file(const Path& folder, std::string_view suffix) {
  create_folder(folder);
  if (is_first_visit(folder)) clear_abandoned(folder);
  File file(folder / fmt::format("{}{}{}", staged_prefix, random_name(), suffix), File::Mode::create);
  take_lock(file);
  return file;
}

}  // namespace

void clear_abandoned_below(const Path& folder) {
  std::vector<Path> staged;
  find_staged(folder, staged);
  // The kill may have been a moment ago.
  const auto deadline = std::chrono::steady_clock::now() + settling_time;
  for (const Path& path : staged) {
    while (!has_settled(path) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    remove_if_abandoned(path);
  }
}

void remove_quietly(const Path& path) noexcept {
  try {
    remove_tree(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a leftover costs only space
  }
}

StagedFile::StagedFile(Path destination)
    : destination_(std::move(destination)), file_(new_locked_file(destination_.parent_path(), ".tmp")) {}

StagedFile::~StagedFile() {
  file_.close();
  remove_quietly(file_.path());
}

void StagedFile::commit() {
  replace_file(file_.path(), destination_);
  file_.close();
}

void write_file(const Path& path, std::string_view bytes) {
  StagedFile staged(path);
  staged.write(bytes);
  staged.commit();
}

void copy_whole_file(const Path& from, const Path& to) {
  File source(from);
  StagedFile staged(to);
  std::string buffer(std::min(source.size() + 1, mib), '\0');
  while (const std::size_t count = source.read(buffer)) {
    check_interrupt();
    staged.write({buffer.data(), count});
  }
  if (is_executable(from)) make_executable(staged.file().path());
  staged.commit();
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(temporary_files()) {}

TemporaryFolder::TemporaryFolder(const Path& parent)
    : lock_(new_locked_file(parent, ".lock")), path_(folder_of_lock(lock_.path())) {
  create_folder(path_);
}

TemporaryFolder::~TemporaryFolder() {
  remove_quietly(path_);
  lock_.close();
  remove_quietly(lock_.path());
}

}  // namespace gpuwheel
