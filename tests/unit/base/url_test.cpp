#include "base/url.h"

#include <gtest/gtest.h>

#include <map>

namespace gpuwheel {
namespace {

Strings parts_of(std::string_view text) {
  const Url url = Url::parse(text);
  return {url.scheme, url.user, url.host, url.path, url.query, url.fragment};
}

TEST(Url, PartsStayAsTheyWereWritten) {
  EXPECT_EQ(
      parts_of("HTTPS://me@corp:p@s%2Fs@host:81/my wheels/é[1]/a+b%2B100%.whl?x=a b&y=%26?#sha256=ab#c"),
      (Strings{"https", "me@corp:p@s%2Fs", "host:81", "/my wheels/é[1]/a+b%2B100%.whl", "?x=a b&y=%26?",
               "sha256=ab#c"}));
  EXPECT_EQ(parts_of("git+ssh://git@host:owner/repo@v1"),
            (Strings{"git+ssh", "git", "host:owner", "/repo@v1", "", ""}));
  EXPECT_EQ(parts_of("file:///C:/a b"), (Strings{"file", "", "", "/C:/a b", "", ""}));
  EXPECT_EQ(parts_of("http://10.0.0.1"), (Strings{"http", "", "10.0.0.1", "/", "", ""}));
  EXPECT_EQ(parts_of(R"(C:\wheels\a.whl)"), (Strings{"", "", "", R"(C:\wheels\a.whl)", "", ""}));
  EXPECT_EQ(Url::parse("http://[::1]:8080/").host_name(), "[::1]");
  EXPECT_EQ(Url::parse("http://[::1]:8080/").port(), 8080);
}

// The examples of RFC 3986, section 5.4.
TEST(Url, LinksResolveAsTheStandardSays) {
  const std::map<std::string, std::string> examples{
      {"g", "/b/c/g"},    {"./g", "/b/c/g"},    {"g/", "/b/c/g/"},
      {"/g", "/g"},       {"?y", "/b/c/d;p?y"}, {"#s", "/b/c/d;p?q#s"},
      {"", "/b/c/d;p?q"}, {".", "/b/c/"},       {"..", "/b/"},
      {"../..", "/"},     {"../../../g", "/g"}, {"/./g", "/g"},
      {"/../g", "/g"},    {"g/../h", "/b/c/h"}, {"g?y/../x", "/b/c/g?y/../x"},
      {"..g", "/b/c/..g"}};
  for (const auto& [link, path] : examples)
    EXPECT_EQ(resolve_url("http://a/b/c/d;p?q", link), "http://a" + path) << link;
}

TEST(Url, ResolvingKeepsEachEscape) {
  EXPECT_EQ(resolve_url("https://me:p%40@s@host/a%2Fb/", "c+d%2B%2e%2e.whl?s=%2B+"),
            "https://me:p%40@s@host/a%2Fb/c+d%2B%2e%2e.whl?s=%2B+");
}

TEST(Url, APasswordGoesOnlyToItsOwnOrigin) {
  const std::string page = "https://me:pw@host/a/";
  EXPECT_EQ(resolve_url(page, "https://host/b"), "https://me:pw@host/b");
  for (const char* link :
       {"//other/b", "http://host/b", "https://host:444/b", "https://host@other/b", "https://host.other/b"})
    EXPECT_FALSE(contains(resolve_url(page, link), "pw")) << link;
  EXPECT_EQ(without_secrets("name @ https://me:pw@host/a"), "name @ https://***@host/a");
}

}  // namespace
}  // namespace gpuwheel
