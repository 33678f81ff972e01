#include <gtest/gtest.h>

#include <random>

#include "base/embedded.h"
#include "base/error.h"
#include "msvc/manifest.h"
#include "msvc/msi_tables.h"

namespace gpuwheel::msvc {
namespace {

const Value& shipped_facts() {
  static const Value facts = parse_toml(embedded_file("toolchain.toml"), "toolchain.toml")["msvc"];
  return facts;
}

Value payload_entry(const std::string& name) {
  return Value::table({{"fileName", name}, {"sha256", std::string(64, 'A')}, {"url", "https://a.invalid/b"}});
}

Value package_list(const Strings& toolsets, const Strings& sdks) {
  Value packages = Value::array();
  for (const std::string& toolset : toolsets)
    for (const std::string& part : shipped_facts()["packages"].strings())
      packages.push(Value::table({{"id", fmt::format("Microsoft.VC.{}.{}", toolset, part)},
                                  {"payloads", Value::array().push(payload_entry(toolset + ".vsix"))}}));
  Value files = Value::array().push(payload_entry("Installers/0a.cab"));
  for (const std::string& title : shipped_facts()["installers"].strings())
    files.push(payload_entry(fmt::format("Installers\\{}-x86_en-us.msi", title)));
  for (const std::string& sdk : sdks) packages.push(Value::table({{"id", sdk}, {"payloads", files}}));
  return Value::table({{"packages", packages}});
}

TEST(MsvcManifest, EachFormOfIdIsFoundAndTheNewestOfASeriesWins) {
  const Value list =
      package_list({"14.29.16.11", "14.29.16.9", "14.44.17.14", "14.50.18.0", "14.51", "Preview"},
                   {"Win10SDK_10.0.19041", "Win11SDK_10.0.22621", "Win10SDK_IpOverUsb"});
  for (const std::string id : {"14.29.16.11", "14.44.17.14", "14.50.18.0", "14.51"}) {
    const Selection selection = select_payloads(list, Version::leading(id).series(), shipped_facts());
    EXPECT_EQ(selection.toolset.front().name, id + ".vsix");
    EXPECT_EQ(selection.sdk, (Version{10, 0, 22621}));
    EXPECT_EQ(selection.cabinet("0A.CAB").sha256, std::string(64, 'a'));
    EXPECT_THROW(selection.cabinet("#embedded.cab"), Error);
  }
  EXPECT_THROW(select_payloads(list, {14, 5}, shipped_facts()), Error);
  EXPECT_THROW(select_payloads(package_list({"14.51"}, {}), {14, 51}, shipped_facts()), Error);
}

TEST(MsvcManifest, AChannelWithoutALicenceIsRefused) {
  const std::string list = R"({"type": "Manifest", "payloads": [{"url": "https://a.invalid/list"}]})";
  for (const std::string& text :
       Strings{"[]", R"({"channelItems": 3})", R"({"channelItems": [)" + list + "]}"})
    EXPECT_THROW(read_channel(parse_json(text, "channel")), Error) << text;
}

// Replaces about one value in `odds`, at any depth.
Value misshapen(const Value& value, std::mt19937& random, unsigned odds) {
  const std::vector<Value> strays = {Value(),   -1,       "",         "..",           "a/..",
                                     "c:x.cab", "file:x", "Win11SDK", Value::array(), Value::table()};
  if (random() % odds == 0) return strays[random() % strays.size()];
  if (!value.is_array() && !value.is_table()) return value;
  Value copy = value.is_array() ? Value::array() : Value::table();
  for (const Value& item : value.items()) copy.push(misshapen(item, random, odds));
  for (const auto& [key, member] : value.members()) copy.set(key, misshapen(member, random, odds));
  return copy;
}

TEST(MsvcManifest, AMisshapenListIsRefusedOrGivesCheckedPayloads) {
  std::mt19937 random(1);
  const Value list = package_list({"14.44.17.14"}, {"Win11SDK_10.0.26100"});
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    try {
      const Selection selection = select_payloads(misshapen(list, random, 60), {14, 44}, shipped_facts());
      EXPECT_EQ(selection.installers.size(), shipped_facts()["installers"].items().size());
      for (const Payload& payload : selection.toolset)
        EXPECT_EQ(payload.name + payload.sha256 + payload.url,
                  "14.44.17.14.vsix" + std::string(64, 'a') + "https://a.invalid/b");
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 250);
}

using Tables = std::map<std::string, std::vector<Strings>>;

Tables sample_tables() {
  return {{"Directory",
           {{"root", "", "SourceDir"},
            {"a", "root", "."},
            {"b", "a", "WK|Windows Kits:S|Src"},
            {"c", "b", "10"}}},
          {"Component", {{"one", "b"}, {"two", "c"}}},
          {"Media", {{"10", "second.cab"}, {"0", ""}, {"2", "first.cab"}}},
          {"File", {{"f", "one", "a.h", "2"}, {"g", "two", "B~1.H|b long.h", "3"}}}};
}

Strings listed(Tables tables) {
  Strings lines;
  const auto read = [&](const std::string& table, const Strings& /*columns*/) { return tables[table]; };
  for (const InstallerFile& file : list_installer_files(read, "a.msi"))
    lines.push_back(fmt::format("{} {} {}", file.cabinet, file.key, file.path));
  return lines;
}

TEST(MsiTables, EachFileGetsItsLongPathAndItsCabinet) {
  EXPECT_EQ(listed(sample_tables()),
            (Strings{"first.cab f Windows Kits/a.h", "second.cab g Windows Kits/10/b long.h"}));
  Tables circle = sample_tables();
  circle["Directory"][1][1] = "c";
  EXPECT_THROW(listed(circle), Error);
}

TEST(MsiTables, CrossedKeysAreRefusedOrLoseNoFile) {
  std::mt19937 random(1);
  const Strings strays = {"", "root", "a", "b", "c", "one", "-1", "99", "|", ":"};
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    Tables tables = sample_tables();
    for (auto& [name, rows] : tables)
      for (Strings& row : rows)
        if (random() % 5 == 0) row[random() % row.size()] = strays[random() % strays.size()];
    try {
      EXPECT_EQ(listed(tables).size(), 2U);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 450);
}

}  // namespace
}  // namespace gpuwheel::msvc
