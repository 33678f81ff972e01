#include "engine/store.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/key.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::engine {
namespace {

TEST(ActionKey, TellsFieldsApartAndNamesThoseThatChanged) {
  const Key key{"kind", {{"a", "1"}, {"b", "2"}}};
  EXPECT_NE(key.digest(), (Key{"kind", {{"a", "1b2"}}}.digest()));
  EXPECT_NE(key.digest(), (Key{"other", key.fields}.digest()));
  EXPECT_EQ(key.changed_since({{"a", "1"}, {"b", "3"}}), Strings{"b"});
}

// An entry here is the digest of its object.
void add_result(const Store& store, const std::string& key, const std::string& object) {
  store.add(key, sha256_hex(object), sha256_hex(object), object);
}

Strings objects_under(const Store& store, const std::string& key) {
  Strings objects;
  for (const std::string& digest : store.entries(key))
    if (const auto object = store.object(store.entry(digest).value_or(""))) objects.push_back(*object);
  return objects;
}

// Cuts it short, changes a byte, or puts another of the store's files in its place.
void damage_some_file(const Path& folder, std::mt19937& random) {
  std::vector<Path> files;
  for (const Path& group : list_folder(folder / "v1")) append(files, list_folder(group));
  if (files.empty()) return;
  const Path file = files[random() % files.size()];
  std::string bytes = read_file(file);
  if (bytes.empty()) return;
  const std::size_t at = random() % bytes.size();
  if (const unsigned dice = random() % 3; dice == 0)
    bytes.resize(at);
  else if (dice == 1 || file.extension() == ".index")
    bytes[at] = static_cast<char>(bytes[at] ^ 1);
  else
    bytes = read_file(files[random() % files.size()]);
  write_file(file, bytes);
}

TEST(ActionStore, RandomDamageAndPruningGiveMissesAndNeverAnotherKeysResult) {
  std::mt19937 random(1);
  const TemporaryFolder folder;
  const Store store(folder.path());
  for (int step = 0; step < 200; ++step) {
    const std::string key = sha256_hex(std::to_string(random() % 4));
    const std::string object = key + std::to_string(random() % 3);
    if (const unsigned dice = random() % 8; dice == 0) {
      const std::uint64_t limit = random() % 4000;
      store.prune(limit);
      EXPECT_LE(store.usage().bytes, limit) << step;
    } else if (dice < 4) {
      damage_some_file(folder.path(), random);
    } else {
      add_result(store, key, object);
      EXPECT_EQ(objects_under(store, key).at(0), object) << step;
    }
    for (const std::string& found : objects_under(store, key))
      EXPECT_TRUE(found.starts_with(key) && found.size() == object.size()) << step;
  }
}

TEST(ActionStore, KeepsTheNewestEntriesOfAKey) {
  const TemporaryFolder folder;
  const Store store(folder.path());
  const std::string key = sha256_hex("key");
  for (int number = 0; number < 20; ++number) add_result(store, key, std::to_string(number));
  const Strings objects = objects_under(store, key);
  ASSERT_EQ(objects.size(), 16U);
  EXPECT_EQ(objects.front(), "19");
  EXPECT_EQ(objects.back(), "4");
}

}  // namespace
}  // namespace gpuwheel::engine
