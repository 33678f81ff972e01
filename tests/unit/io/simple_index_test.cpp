#include "io/simple_index.h"

#include <gtest/gtest.h>

#include <random>

#include "base/base64.h"
#include "base/url.h"

namespace gpuwheel {
namespace {

TEST(SimpleIndex, ReadsLinksHoweverTheyAreWritten) {
  const auto files = parse_index_page(
      R"(<abbr href="no"><A data-requires-python="&gt;=3.9>" HREF='../../f/a-1%2Bcu.whl#sha256=ab'>x</a><a
         href=//other/b.whl data-yanked><a href="../">up</a>)",
      "https://me:pw@host/simple/a/");
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(files[0].name, "a-1+cu.whl");
  EXPECT_EQ(files[0].url, "https://me:pw@host/f/a-1%2Bcu.whl");
  EXPECT_EQ(files[0].sha256, "ab");
  EXPECT_FALSE(files[0].yanked);
  EXPECT_EQ(files[1].url, "https://other/b.whl");
  EXPECT_TRUE(files[1].yanked);
}

Strings links_on(std::string_view page) {
  Strings urls;
  for (const IndexFile& file : parse_index_page(page, "https://me:pw@host/simple/a/"))
    urls.push_back(file.url);
  return urls;
}

TEST(SimpleIndex, FollowsNoLinkInACommentAScriptOrAnAttribute) {
  EXPECT_EQ(links_on(R"(<!-- <a href="old.whl"> --><script>s = '<a href="code.whl">';</script>
                        <img alt='<a href="alt.whl">'><a href="/a.whl"></html><a href="/b.whl">)"),
            (Strings{"https://me:pw@host/a.whl", "https://me:pw@host/b.whl"}));
}

TEST(SimpleIndex, TheFirstBaseHoldsForAllLinksAndGetsNoPassword) {
  EXPECT_EQ(links_on("<a href=a.whl></a><base href='//cdn/files/'><base href='/other/'><a href=b.whl>"),
            (Strings{"https://cdn/files/a.whl", "https://cdn/files/b.whl"}));
}

TEST(SimpleIndex, ReplacesEntitiesAndKeepsOtherText) {
  EXPECT_EQ(
      links_on(
          "<meta charset=latin1><a href=' /caf&eacute;/轮 子/a&#45;1&#x02B;cu.whl?a=1&amp;b=2&copy=3\n'>"),
      Strings{"https://me:pw@host/café/轮%20子/a-1+cu.whl?a=1&b=2&copy=3"});
}

// This does not end in time unless the work is linear in the size.
TEST(SimpleIndex, ReadsAPageOfAMillionTags) {
  std::string page;
  for (int i = 0; i < 500'000; ++i) page += "</a><br>";
  EXPECT_EQ(parse_index_page(page + "<a href=a.whl>", "http://host/a/").size(), 1U);
}

TEST(SimpleIndex, ReadsJson) {
  const auto files = parse_index_page(
      R"({"files": [{"filename": "a.whl", "url": "a.whl", "hashes": {"sha256": "ab"}, "yanked": "broken"}]})",
      "http://host/a/");
  ASSERT_EQ(files.size(), 1U);
  EXPECT_EQ(files[0].url, "http://host/a/a.whl");
  EXPECT_TRUE(files[0].yanked);
}

TEST(SimpleIndex, AnyMarkupGivesAbsoluteLinks) {
  const Strings pieces{"<a ", "href", "=", "\"", "'", ">", " ", "x.whl", "#", "/", "..", "%", "&amp;", "<"};
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    std::string page;
    for (auto count = random() % 24; count > 0; --count) page += pieces[random() % pieces.size()];
    for (const IndexFile& file : parse_index_page(page, "http://host/a/"))
      EXPECT_TRUE(file.url.starts_with("http://")) << page;
  }
}

TEST(Url, EncodingRoundTrips) {
  std::mt19937 random(5);
  for (int round = 0; round < 200; ++round) {
    std::string bytes(random() % 20, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
  }
  EXPECT_EQ(to_base64("user:pw"), "dXNlcjpwdw==");
  EXPECT_EQ(without_secrets("https://a:b@host:81/x?token=c"), "https://host:81/x");
}

}  // namespace
}  // namespace gpuwheel
