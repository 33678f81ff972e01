#include "io/lock.h"

#include <thread>

#include "io/report.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

File open_lock_file(const Path& path) {
  create_folder(path.parent_path());
  return File(path, File::Mode::update);
}

}  // namespace

std::optional<FileLock> FileLock::if_free(const Path& path) {
  File file = open_lock_file(path);
  if (!file.try_lock()) return std::nullopt;
  file.keep_lock_until_children_end();
  return FileLock(std::move(file));
}

FileLock::FileLock(const Path& path, std::string_view subject) : file_(open_lock_file(path)) {
  for (int tries = 0; !file_.try_lock(); ++tries) {
    if (tries == 10 && !subject.empty())
      report::step(fmt::format("Waiting for another build that uses {}", subject));
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  file_.keep_lock_until_children_end();
}

}  // namespace gpuwheel
