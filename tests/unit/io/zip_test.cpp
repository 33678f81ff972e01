#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "io/staged.h"
#include "io/zip_writer.h"

namespace gpuwheel {
namespace {

Path write_zip(const Path& folder, const std::map<std::string, std::string>& members) {
  File file(folder / "a.zip", File::Mode::create);
  ZipWriter writer(file);
  for (const auto& [name, bytes] : members) writer.add(name, bytes);
  writer.finish();
  return file.path();
}

// Its matches reach back across the ends of blocks.
std::string numbered_text(std::uint64_t size) {
  std::string phrase;
  for (int i = 0; i < 300; ++i) phrase += std::to_string(i * 7919);
  std::string text;
  while (text.size() < size) text += std::to_string(text.size()) + phrase;
  return text;
}

TEST(Zip, AMemberReadsTheSameInAnyOrder) {
  const TemporaryFolder folder;
  const std::string text = numbered_text(12 * mib);
  ZipReader zip(write_zip(folder.path(), {{"m", text}}));
  std::string observed;
  ZipMember member(zip, zip.entries().front(), [&](std::string_view bytes) { observed += bytes; });
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 100; ++i) {
    const std::uint64_t offset = random() % text.size();
    ASSERT_TRUE(member.read_up_to(offset, 70'000) == text.substr(offset, 70'000)) << offset;
  }
  member.finish();
  EXPECT_TRUE(observed == text);
}

TEST(Zip, EndlessSeekingIsRefused) {
  const TemporaryFolder folder;
  ZipReader zip(write_zip(folder.path(), {{"m", numbered_text(6 * mib)}}));
  ZipMember member(zip, zip.entries().front());
  const auto go_round = [&] {
    for (std::uint64_t i = 0; i < 10'000; ++i) member.peek(i % 12 * BlockSource::block_size);
  };
  EXPECT_THROW(go_round(), Error);
}

}  // namespace
}  // namespace gpuwheel
