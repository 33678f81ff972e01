#include "store/folder.h"

#include <gtest/gtest.h>

#include <atomic>

#include "io/parallel.h"
#include "io/staged.h"

namespace gpuwheel::store {
namespace {

struct StoreFolder : testing::Test {
  TemporaryFolder root;
  std::unique_ptr<Store> store = open_folder(root.path() / "out");
};

TEST_F(StoreFolder, OneOfManyWritersGetsAName) {
  std::atomic<int> winners = 0;
  for_each_parallel(8, 8, [&](std::size_t index) {
    if (store->write("a/b", Content::of_bytes(std::to_string(index)), {.only_if_absent = true})) ++winners;
  });
  EXPECT_EQ(winners, 1);
  ASSERT_EQ(store->list("").size(), 1U);
  EXPECT_EQ(store->list("a/")[0].key, "a/b");
}

TEST_F(StoreFolder, AStaleVersionChangesNothing) {
  store->write("page", Content::of_bytes("one"), {});
  const std::string first = store->find("page")->version;
  EXPECT_TRUE(store->write("page", Content::of_bytes("second"), {.only_if_version = first}));
  EXPECT_FALSE(store->write("page", Content::of_bytes("third"), {.only_if_version = first}));
  EXPECT_EQ(store->read("page"), "second");
}

TEST_F(StoreFolder, AFileThatChangedAfterItsHashIsNotStored) {
  write_file(root.path() / "file", "one");
  const Content content = Content::of_file(root.path() / "file");
  write_file(root.path() / "file", "other bytes");
  EXPECT_THROW(store->write("file", content, {}), Error);
  EXPECT_FALSE(store->find("file"));
}

TEST_F(StoreFolder, AKeyCannotLeaveIt) {
  EXPECT_THROW(store->write("../file", Content::of_bytes("x"), {}), Error);
}

}  // namespace
}  // namespace gpuwheel::store
