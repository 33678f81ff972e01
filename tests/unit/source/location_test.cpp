#include <gtest/gtest.h>

#include "base/error.h"
#include "source/git.h"
#include "source/sdist.h"

namespace gpuwheel::source {
namespace {

std::string parsed(std::string_view text) {
  const std::optional<GitLocation> location = parse_git_location(text);
  return location ? fmt::format("{} | {} | {}", location->url, location->ref,
                                location->subdirectory.generic_string())
                  : "not git";
}

TEST(GitLocation, ReadsTheFormsThatPipAndGitUse) {
  EXPECT_EQ(parsed("git+https://host/o/r.git@v1.0#egg=x&subdirectory=a/b"),
            "https://host/o/r.git | v1.0 | a/b");
  EXPECT_EQ(parsed("pkg @ git+ssh://git@host/o/r@feature/x"), "ssh://git@host/o/r | feature/x | ");
  EXPECT_EQ(parsed("git@host:o/r.git@main"), "git@host:o/r.git | main | ");
  EXPECT_EQ(parsed("https://host/o/r"), "https://host/o/r |  | ");
  EXPECT_THROW(parsed("git+https://host/r#subdirectory=../x"), Error);
}

TEST(GitLocation, ArchivesPathsAndRequirementsAreNone) {
  for (const char* text :
       {"https://host/x-1.0.tar.gz#sha256=ab", R"(C:\work\x)", "causal-conv1d==1.7.0", "./x"})
    EXPECT_EQ(parsed(text), "not git") << text;
}

TEST(Requirement, HasAName) {
  EXPECT_EQ(requirement_name("causal_conv1d[dev] >= 1.7"), "causal_conv1d");
  for (const char* text : {"./x", "a/b", R"(C:\x)", "-e x", "a\n--index-url b"})
    EXPECT_EQ(requirement_name(text), "") << text;
}

}  // namespace
}  // namespace gpuwheel::source
