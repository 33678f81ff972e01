#include "base/text.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/units.h"
#include "base/value.h"
#include "io/text_file.h"

namespace gpuwheel {
namespace {

using namespace std::string_literals;

TEST(Text, EverySavedFormDecodesAlike) {
  for (const std::string& bytes : {"é\nb"s, "\xef\xbb\xbfé\r\nb"s, "\xff\xfe\xe9\0\r\0\n\0b\0"s,
                                   "\xfe\xff\0\xe9\0\n\0b"s, "\xe9\0\n\0b\0"s, "\xe9\rb"s})
    EXPECT_EQ(decode_text(bytes), "é\nb");
}

TEST(Text, PrintableDropsControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\xff用"), "a?[2J?用");
}

TEST(Text, GlobsMatchTheWholeText) {
  EXPECT_TRUE(glob_match("*-cp31?-*cu130", "linux-cp312-torch2.11.0-cu130"));
  EXPECT_FALSE(glob_match("cp312", "linux-cp312"));
}

TEST(Units, SizesAreBinary) {
  EXPECT_EQ(parse_size("6G"), 6 * gib);
  EXPECT_EQ(parse_size("1.5 GiB"), 1536 * mib);
  EXPECT_THROW(parse_size("6X"), Error);
  EXPECT_EQ(parse_duration("5h30m").count(), 19800);
}

TEST(Toml, KeepsTheSpellingOrderAndLineOfValues) {
  const Value value = parse_toml("z = 1\n\"é\" = [3.10, 3.9]", "test");
  EXPECT_EQ(value["é"].strings(), (Strings{"3.10", "3.9"}));
  EXPECT_EQ(value["é"].line(), 2);
  EXPECT_EQ(value.members().front().key, "z");
}

TEST(Json, RoundTripsAndRefusesEndlessNesting) {
  const std::string text = R"({"b":[1,2.5,null,true],"a":"\"é"})";
  EXPECT_EQ(to_compact_json(parse_json(text, "test")), text);
  EXPECT_THROW(parse_json(std::string(9999, '[') + std::string(9999, ']'), "test"), Error);
}

}  // namespace
}  // namespace gpuwheel
