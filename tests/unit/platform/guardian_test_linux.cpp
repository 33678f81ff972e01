#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "io/lock.h"
#include "io/staged.h"
#include "platform/process.h"

namespace gpuwheel {
namespace {

// Appends to the file `$0` for about a second, and once more a little after it is asked to stop.
constexpr const char* writer = R"(trap 'sleep 0.01; echo >> "$0"; exit' TERM
for round in $(seq 100); do echo >> "$0"; sleep 0.01; done)";

// Forks a stand-in for gpuwheel that takes `lock` and runs `command`, and kills the fork `delay` later.
void kill_while_it_runs(const Command& command, const Path& lock, std::chrono::microseconds delay) {
  std::array<int, 2> locked{};
  ASSERT_EQ(pipe(locked.data()), 0);
  const pid_t holder = fork();
  ASSERT_GE(holder, 0);
  if (holder == 0) {
    const FileLock held(lock, "");
    close(locked[1]);
    _exit(run(command, Output::merged));
  }
  close(locked[1]);
  char byte = 0;
  EXPECT_EQ(read(locked[0], &byte, 1), 0);
  close(locked[0]);
  std::this_thread::sleep_for(delay);
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
}

class KilledLockHolder : public testing::TestWithParam<bool> {};

TEST_P(KilledLockHolder, HasNoChildThatWritesOnceTheLockIsFree) {
  const TemporaryFolder folder;
  const Path lock = folder.path() / "lock";
  std::mt19937 random(11);
  std::map<Path, std::uint64_t> sizes;
  for (int round = 0; round < 150; ++round) {
    const Path file = folder.path() / std::to_string(round);
    // Most kills fall into the first millisecond, in which the child and its guardian are being started.
    const std::chrono::microseconds delay(random() % (round % 10 == 0 ? 30'000 : 1'000));
    kill_while_it_runs({.argv = {"sh", "-c", writer, file.string()}, .low_priority = GetParam()}, lock,
                       delay);
    const FileLock next_run(lock, "");
    sizes[file] = status_of(file).size;
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  for (const auto& [file, size] : sizes) EXPECT_EQ(status_of(file).size, size) << file;
  EXPECT_TRUE(std::ranges::any_of(sizes, [](const auto& entry) { return entry.second > 0; }));
}

INSTANTIATE_TEST_SUITE_P(BuildStepOrOtherCommand, KilledLockHolder, testing::Bool());

}  // namespace
}  // namespace gpuwheel
