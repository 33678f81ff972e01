#include "platform/process.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "base/error.h"
#include "io/lock.h"
#include "io/staged.h"

namespace gpuwheel {
namespace {

Command child_command(const std::string& action, const Strings& words = {}) {
  Command command{{own_executable().string(), "--child", action}};
  command.argv.insert(command.argv.end(), words.begin(), words.end());
  return command;
}

TEST(Process, ArgumentsArriveAsTheyWereSent) {
  const Strings pieces{"a", " ", "\"", "\\", "\\\\", "%PATH%", "&", "^", "'", "\t", "用户", "é", "$x", "*"};
  std::mt19937 random(7);
  Strings words{"", "trailing\\"};
  while (words.size() < 200) {
    words.emplace_back();
    for (auto count = random() % 6; count > 0; --count) words.back() += pieces[random() % pieces.size()];
  }
  EXPECT_EQ(capture(child_command("0", words)).out, join(words, "\x1f"));
}

TEST(Process, ReportsStatusAndKeepsStreamsApart) {
  Command command = child_command("7", {"out"});
  command.variables = Variables::inherited();
  command.variables->set("GPUWHEEL_TEST_WORD", "fehler ü");
  const Captured result = capture(command);
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "out");
  EXPECT_EQ(result.err, "fehler ü");
}

TEST(Process, AMissingProgramIsAnError) {
  EXPECT_THROW(capture({{"no-such-program-here"}}), Error);
}

TEST(Process, ACommandPastItsLimitIsEnded) {
  EXPECT_THROW(capture(child_command("sleep"), std::chrono::seconds(0)), Error);
}

TEST(Process, NoGrandchildOutlivesAChildThatIsDropped) {
  const TemporaryFolder folder;
  const Path lock = folder.path() / "lock";
  {
    Child child({{own_executable().string(), "--child", "parent", "lock"}, folder.path()}, Output::merged);
    std::string said;
    while (said != "held")
      ASSERT_FALSE(child.poll(std::chrono::milliseconds(50), [&](Stream, auto bytes) { said += bytes; }))
          << said;
    EXPECT_FALSE(FileLock::if_free(lock));
  }
  for (int tries = 0; tries < 200 && !FileLock::if_free(lock); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_TRUE(FileLock::if_free(lock));
}

TEST(Variables, NamesIgnoreCaseOnWindowsOnly) {
  Variables windows(Os::windows);
  windows.set("Path", R"(C:\b)");
  windows.prepend_folder("PATH", R"(C:\a)");
  EXPECT_EQ(windows.get("path"), R"(C:\a;C:\b)");
  Variables other(Os::linux);
  other.set("Path", "x");
  EXPECT_FALSE(other.find("PATH"));
}

}  // namespace
}  // namespace gpuwheel
