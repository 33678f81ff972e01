#include <gtest/gtest.h>

#include "base/value.h"

namespace gpuwheel {
namespace {

// In octal: \201 is a map of one entry, \221 a list of one item, \241 a text of one byte, and \331 a text
// whose length follows.
TEST(MessagePack, TheListIsThatOfTheTopMapInAnyOfItsSpellings) {
  EXPECT_EQ(msgpack_strings("\202\241m\201\241k\221\241x\241k\222\241a\331\002bc", "k"),
            (Strings{"a", "bc"}));
  EXPECT_EQ(msgpack_strings("\202\241k\221\241a\241", "k"), Strings{"a"});
}

TEST(MessagePack, AnythingElseGivesNothing) {
  for (const char* bytes :
       {"", "\200", "\201\241k\241a", "\201\241k\222\241a", "\201\241k\221\001", "\201\241k\221\220"})
    EXPECT_EQ(msgpack_strings(bytes, "k"), std::nullopt);
  EXPECT_EQ(msgpack_strings("\201\241m" + std::string(1'000'000, '\221'), "k"), std::nullopt);
}

}  // namespace
}  // namespace gpuwheel
