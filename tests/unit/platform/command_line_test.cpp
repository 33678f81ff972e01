#include "platform/command_line.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"

namespace gpuwheel {
namespace {

TEST(CommandLine, ABatchFileRunsThroughCmdWithItsArgumentsQuoted) {
  EXPECT_EQ(windows_command_line({R"(C:\a b\x.BAT)", "-O2", "a&b", "say \"hi\"", "%OS%", R"(c d\)", ""}),
            R"(cmd.exe /d /e:on /v:off /s /c ""C:\a b\x.BAT" -O2 "a&b" "say ""hi""" )"
            R"("%GPUWHEEL_PERCENT%OS%GPUWHEEL_PERCENT%" "c d\\" """)");
  EXPECT_THROW(windows_command_line({"x.cmd", "a\nb"}), Error);
}

TEST(CommandLine, NoArgumentLeavesAnOperatorOutsideQuotes) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  constexpr std::string_view alphabet = "\"\\&|<>^()%! a";
  for (int round = 0; round < 2000; ++round) {
    Strings argv = {"x.bat", "", ""};
    for (auto length = random() % 12; length > 0; --length)
      argv[1 + random() % 2] += alphabet[random() % alphabet.size()];
    const std::string line = windows_command_line(argv);
    bool quoted = false;
    for (const char c : line.substr(line.find('"') + 1)) {
      quoted = quoted != (c == '"');
      ASSERT_TRUE(quoted || !contains("&|<>^()", {&c, 1})) << line;
    }
    ASSERT_FALSE(contains(replace_all(line, "%GPUWHEEL_PERCENT%", ""), "%")) << line;
  }
}

TEST(CommandLine, EachKindHasItsLimit) {
  EXPECT_NO_THROW(windows_command_line({"x.exe", std::string(9000, 'a')}));
  EXPECT_THROW(windows_command_line({"x.bat", std::string(9000, 'a')}), Error);
  EXPECT_THROW(windows_command_line({"x.exe", std::string(33000, 'a')}), Error);
}

}  // namespace
}  // namespace gpuwheel
