#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "platform/guardian.h"
#include "platform/process_tree.h"

namespace gpuwheel {
namespace {

struct SharedLocks {
  std::mutex mutex;
  std::set<int> descriptors;
};

SharedLocks& shared_locks() {
  // Never destroyed, because static files are closed after main() has returned.
  static auto* const locks = new SharedLocks;
  return *locks;
}

void close_all_but(const std::set<int>& kept) {
  std::vector<int> open;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    open.push_back(static_cast<int>(parse_integer(entry.path().filename().string()).value_or(0)));
  for (const int descriptor : open)
    if (descriptor > STDERR_FILENO && !kept.contains(descriptor)) close(descriptor);
}

[[noreturn]] void guard(int root, int ready, int alive, std::set<int> kept) {
  setsid();
  kept.insert({ready, alive});
  close_all_but(kept);
  [[maybe_unused]] const ssize_t written = write(ready, "+", 1);
  close(ready);
  for (char byte = 0; read(alive, &byte, 1) < 0 && errno == EINTR;) {
  }
  end_process_tree(root);
  _exit(0);
}

}  // namespace

Guardian::Guardian(int root, int ready) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("cannot create a pipe", std::generic_category().message(errno));
  alive_ = ends[1];
  const std::scoped_lock lock(shared_locks().mutex);
  id_ = fork();
  const int code = errno;
  if (id_ == 0) {
    close(alive_);
    guard(root, ready, ends[0], shared_locks().descriptors);
  }
  close(ends[0]);
  if (id_ > 0) return;
  close(alive_);
  throw Error("cannot start a process", std::generic_category().message(code));
}

Guardian::~Guardian() {
  if (kill(id_, SIGKILL) == 0)
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  close(alive_);
}

void Guardian::share_lock(int descriptor) {
  const std::scoped_lock lock(shared_locks().mutex);
  shared_locks().descriptors.insert(descriptor);
}

void Guardian::release_lock(int descriptor) noexcept {
  const std::scoped_lock lock(shared_locks().mutex);
  if (shared_locks().descriptors.erase(descriptor) > 0) flock(descriptor, LOCK_UN);
}

}  // namespace gpuwheel
