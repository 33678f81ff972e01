#include "io/archive.h"

#include <gtest/gtest.h>

#include "io/archive_writer.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel {
namespace {

TEST(Archive, EachFormatKeepsNamesInAnyScript) {
  const TemporaryFolder folder;
  const Path name = Path("项目") / "größe.h";
  write_file(folder.path() / "in" / name, "content");
  for (const std::string file : {"a.7z", "a.zip", "a.tar.zst"}) {
    write_archive(folder.path() / "in", folder.path() / file);
    extract_archive(folder.path() / file, folder.path() / "out" / file);
    EXPECT_TRUE(is_file(folder.path() / "out" / file / name)) << file;
  }
  EXPECT_EQ(read_file(folder.path() / "out" / "a.7z" / name), "content");
}

}  // namespace
}  // namespace gpuwheel
