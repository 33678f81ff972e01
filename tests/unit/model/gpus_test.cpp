#include "model/gpus.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "io/knowledge.h"

namespace gpuwheel {
namespace {

std::string listed(std::string_view text) {
  try {
    return join(to_strings(gpu_names().parse_list(text, Archs{{.sm = 89}})), " ");
  } catch (const Error& error) {
    return error.hint();
  }
}

TEST(GpuNames, ReadsEverySpellingAndSeparator) {
  for (const char* text : {"8.6", "86", "sm_86", "SM86", "RTX 3090", "rtx3090ti", "3090", "86-real", " 8.6; ",
                           "NVIDIA GeForce RTX 3080 Laptop GPU", "A10G", "RTX A6000", "['8.6']"})
    EXPECT_EQ(listed(text), "8.6") << text;
  for (const char* text : {"8.0;9.0+PTX", "9.0+ptx, 8.0", "80 90 90+PTX", "8.0|9.0 + PTX", "A100 H100+PTX",
                           "A100-SXM4-80GB\nHopper+PTX", "A100 80 GB compute_90", "80-real;90-virtual"})
    EXPECT_EQ(listed(text), "8.0 9.0+PTX") << text;
  EXPECT_EQ(listed("Ampere 9.0a native"), "8.0 8.6 8.9 9.0a");
  EXPECT_EQ(listed("H100 GB200 GB10"), "9.0 10.0 12.1");
  EXPECT_EQ(listed("RX 7900 XTX MI300X gfx90a:xnack-"), "gfx90a:xnack- gfx942 gfx1100");
  EXPECT_EQ(listed("RDNA4, RDNA 3.5"), "gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201");
}

TEST(GpuNames, TellsLookalikeProductsApart) {
  EXPECT_EQ(listed("Quadro RTX 6000"), "7.5");
  EXPECT_EQ(listed("NVIDIA RTX 6000 Ada Generation"), "8.9");
  EXPECT_EQ(listed("NVIDIA RTX PRO 6000 Blackwell Workstation Edition"), "12.0");
  EXPECT_EQ(listed("RX 7700 XT"), "gfx1101");
  EXPECT_EQ(listed("RX 7700S"), "gfx1102");
  EXPECT_TRUE(gpu_names().find("RTX 6000").empty());
}

TEST(GpuNames, NamesTheNearestValidItem) {
  EXPECT_EQ(listed("8.5"), "did you mean `8.6`?");
  EXPECT_EQ(listed("12"), "did you mean `12.0`?");
  EXPECT_EQ(listed("8.6a"), "did you mean `8.6`?");
  EXPECT_EQ(listed("Ampere Hoper 8.0"), "did you mean `Hopper`?");
  EXPECT_EQ(listed("RTX 3091"), "did you mean `RTX 3090`?");
  EXPECT_EQ(listed("13.0"), "13.0");
}

TEST(GpuNames, EveryProductLeadsBackToItsArchitecture) {
  const Value data = load_data("gpus");
  for (const auto& [arch, products] : data["products"].members())
    for (const std::string& product : split(products.text(), ","))
      EXPECT_EQ(listed(product), Arch::parse(arch)->to_string()) << product;
  EXPECT_EQ(gpu_names().products_of({.sm = 90, .suffix = 'a'}), "H100, H200, GH200");
  EXPECT_EQ(gpu_names().family_of({.gfx = "gfx90a:xnack-"}), "CDNA2");
}

TEST(GpuNames, AnyListIsRefusedOrReadsBackTheSame) {
  const Strings parts{"8.6",  "90a", "+PTX", "RTX", "3090", "Ti", "gfx",
                      "1100", "Ada", ";",    " ",   " ",    "é",  "."};
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    for (auto count = random() % 6; count > 0; --count) text += parts[random() % parts.size()];
    const std::string once = listed(text);
    if (contains(once, "`")) continue;
    EXPECT_EQ(listed(once), once) << text;
  }
}

TEST(GpuCode, RunsWhereTheVendorsSay) {
  const auto runs = [](const char* code, const char* gpu) {
    return machine_code_runs_on(*Arch::parse(code), *Arch::parse(gpu));
  };
  EXPECT_TRUE(runs("80", "89") && runs("120f", "121") && runs("100f", "103") && runs("101", "110"));
  EXPECT_FALSE(runs("86", "80") || runs("100", "120") || runs("120a", "121") || runs("87", "89"));
  EXPECT_TRUE(runs("gfx11-generic", "gfx1151") && runs("gfx90a", "gfx90a:xnack-"));
  EXPECT_FALSE(runs("gfx9-generic", "gfx90a") || runs("gfx90a:xnack+", "gfx90a:xnack-"));
  EXPECT_TRUE(ptx_runs_on({.sm = 90}, {.sm = 120}));
  EXPECT_FALSE(ptx_runs_on({.sm = 90, .suffix = 'a'}, {.sm = 120}));
}

}  // namespace
}  // namespace gpuwheel
