#include <gtest/gtest.h>

#include "io/report.h"
#include "io/text_file.h"

namespace gpuwheel {
namespace {

TEST(Unicode, TablesCountTheColumnsOfATerminal) {
  // A combining accent, an emoji below U+1F300, and a narrow character above it.
  EXPECT_EQ(report::format_table({{"e\u0301", "a"}, {"\u2705", "b"}, {"\U0001F700", "c"}}),
            "e\u0301   a\n\u2705  b\n\U0001F700   c\n");
}

TEST(Unicode, DamagedUtf16LosesOnlyItsDamagedUnits) {
  // `a`, half a pair, `b`, a whole pair, and an odd byte.
  EXPECT_EQ(decode_text(std::string("\xff\xfe"
                                    "a\0\x3d\xd8"
                                    "b\0\x3d\xd8\x00\xde"
                                    "c",
                                    13)),
            "a\ufffdb\U0001F600");
  EXPECT_EQ(decode_text(std::string("\xfe\xff\x4e\x2d\xdc\x00\x00z", 8)), "\u4e2d\ufffdz");
}

TEST(Unicode, OtherBytesAreWindows1252) {
  EXPECT_EQ(decode_text("\x80 caf\xe9 \x81"), "€ café ?");
  EXPECT_EQ(decode_text(std::string(5000, '\x80')).size(), 15000U);
}

}  // namespace
}  // namespace gpuwheel
