#include "platform/files.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel {
namespace {

TEST(Files, NamesMayHoldSpacesAndAnyScript) {
  const TemporaryFolder folder;
  const std::string name = "张 伟 é 🙂.txt";
  write_file(folder.path() / name, "abc");
  ASSERT_EQ(list_folder(folder.path()).size(), 1U);
  EXPECT_EQ(list_folder(folder.path()).front().filename().string(), name);
  EXPECT_EQ(sha256_file(folder.path() / name),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Files, ATreeDeeperThan260CharactersCanBeRemoved) {
  const TemporaryFolder folder;
  Path deep = folder.path() / "top";
  for (int i = 0; i < 10; ++i) deep /= std::string(45, 'd');
  write_file(deep / "file", "x");
  EXPECT_EQ(read_file(deep / "file"), "x");
  remove_tree(folder.path() / "top");
  EXPECT_TRUE(list_folder(folder.path()).empty());
}

TEST(Files, AnAbandonedStagedFileLeavesTheOldOne) {
  const TemporaryFolder folder;
  write_file(folder.path() / "file", "old");
  StagedFile(folder.path() / "file").write("new");
  EXPECT_EQ(read_file(folder.path() / "file"), "old");
  EXPECT_EQ(list_folder(folder.path()).size(), 1U);
}

// The C library opens a file as a virus scanner does: on Windows, nobody may delete or replace it meanwhile.
TEST(Files, AFileThatIsHeldForAMomentIsStillReplacedAndRemoved) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "file";
  const auto hold = [&] {
    return std::jthread([held = std::ifstream(file)]() mutable {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      held.close();
    });
  };
  write_file(file, "old");
  {
    const std::jthread scanner = hold();
    write_file(file, "new");
  }
  EXPECT_EQ(read_file(file), "new");
  const std::jthread scanner = hold();
  remove_tree(file);
  EXPECT_FALSE(is_file(file));
}

TEST(Files, RemovingAnAliasLeavesItsFolder) {
  const TemporaryFolder folder;
  write_file(folder.path() / "real" / "deep" / "file", "x");
  link_folder(folder.path() / "real", folder.path() / "alias");
  EXPECT_EQ(read_file(folder.path() / "alias" / "deep" / "file"), "x");
  remove_tree(folder.path() / "alias");
  EXPECT_EQ(read_file(folder.path() / "real" / "deep" / "file"), "x");
}

TEST(Files, ALockHasOneHolder) {
  const TemporaryFolder folder;
  File first(folder.path() / "lock", File::Mode::update);
  File second(folder.path() / "lock", File::Mode::update);
  EXPECT_TRUE(first.try_lock());
  EXPECT_FALSE(second.try_lock());
  first.close();
  EXPECT_TRUE(second.try_lock());
}

}  // namespace
}  // namespace gpuwheel
