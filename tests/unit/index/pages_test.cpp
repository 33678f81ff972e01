#include "index/pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "io/simple_index.h"

namespace gpuwheel::index {
namespace {

wheel::WheelName name_with(const std::string& label) {
  return *wheel::WheelName::parse(fmt::format("My_Lib-1.0{}-cp312-cp312-win_amd64.whl", label));
}

TEST(IndexVariant, ComesFromTheLabelThenTheRecordThenThePin) {
  const Value record = Value::table({{"backend", "cu126"}, {"torch", "2.7.1+cu126"}});
  const std::string pin = "Name: a\nRequires-Dist: torchvision==0.1\nRequires-Dist: torch==2.8.*\n";
  EXPECT_EQ(Variant::of(name_with("+cu130torch2.11.0"), pin, record).folder(), "cu130/torch2.11/");
  EXPECT_EQ(Variant::of(name_with("+cu12"), pin, record).folder(), "cu126/torch2.7/");
  EXPECT_EQ(Variant::of(name_with("+cu12"), pin).folder(), "cu12/torch2.8/");
  EXPECT_EQ(Variant::of(name_with("+pt24rocm6.1"), "").folder(), "rocm6.1/torch2.4/");
  EXPECT_EQ(Variant::of(name_with(""), "").folder(), "any/any/");
}

TEST(IndexVariant, OnlyItsOwnKeysBelongToTheIndex) {
  const std::string file = name_with("").to_string();
  for (const Variant& variant : {Variant{"cu130", "2.11"}, Variant{"", "2.7"}, Variant{"cpu", ""}})
    EXPECT_EQ(Variant::of_key(variant.key_of(name_with(""))), variant);
  for (const std::string folder : {"", "nightly/cu130/torch2.11/my-lib/", "cu130/torch2.11/other/",
                                   "../torch2.11/my-lib/", "$(x)/torch2.11/my-lib/", "cu130/old/my-lib/"})
    EXPECT_FALSE(Variant::of_key(folder + file)) << folder;
}

TEST(IndexPages, AnyTextStaysTextAndSurvivesTheCatalog) {
  const Strings pieces{"<", ">", "\"", "'", "&", "</script>", "<a href=x.whl>", "\\", "ü", " ", "@CHOICES@"};
  std::mt19937 random(1);
  const auto text = [&] {
    std::string made;
    for (auto count = random() % 6; count > 0; --count) made += pieces[random() % pieces.size()];
    return made;
  };
  const auto tags_in = [](const Entry& entry) {
    std::ptrdiff_t count = 0;
    for (const IndexPage& page : render_pages({entry}, {})) count += std::ranges::count(page.text, '<');
    return count;
  };
  for (int round = 0; round < 60; ++round) {
    Entry entry{.key = "k", .variant = {"cu130", "2.11"}, .name = name_with("+cu130"), .sha256 = "ab"};
    if (round % 2 == 0) entry.yanked = "";
    const std::ptrdiff_t plain = tags_in(entry);
    entry.link = "x" + text();
    entry.requires_python = text();
    if (entry.yanked) entry.yanked = text();
    EXPECT_EQ(tags_in(entry), plain);

    const auto files = parse_index_page(render_pages({entry}, {})[0].text, "http://127.0.0.1/my-lib/");
    ASSERT_EQ(files.size(), 1U);
    EXPECT_EQ(files[0].yanked, entry.yanked.has_value());
    EXPECT_EQ(write_catalog(read_catalog(write_catalog({entry}))), write_catalog({entry}));
  }
}

TEST(IndexPages, EachComesAfterThoseThatItLinksTo) {
  Strings keys;
  for (const IndexPage& page : render_pages({{.variant = {"cpu", "2.9"}, .name = name_with("")}}, {})) {
    EXPECT_TRUE(is_own_page(page.text));
    keys.push_back(page.key);
  }
  EXPECT_EQ(keys, (Strings{"cpu/torch2.9/my-lib/index.html", "cpu/torch2.9/index.html", "index.html"}));
}

}  // namespace
}  // namespace gpuwheel::index
