#include "pick/choose.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "io/knowledge.h"
#include "pick/listing.h"

namespace gpuwheel::pick {
namespace {

Wanted wanted_on(Os os) {
  return {.project = "a",
          .python = {{3, 12}},
          .platform = {os, "x86_64"},
          .torch = "2.9.1",
          .backend = *Backend::parse("cu128")};
}

std::string wheel_of(std::string_view version) {
  return fmt::format("a-{}-cp39-abi3-linux_x86_64.win_amd64.whl", version);
}

// Empty when none fits.
std::string chosen_of(const Strings& versions, const Wanted& wanted) {
  std::vector<IndexFile> files;
  for (const std::string& version : versions) files.push_back({.name = wheel_of(version), .url = version});
  const Choice choice = choose(files, wanted, compatibility(),
                               [](const IndexFile&, const wheel::Label&) { return std::string(); });
  EXPECT_EQ(choice.rejected.size() + (choice.chosen ? 1 : 0), files.size());
  return choice.chosen ? choice.chosen->url : "";
}

TEST(PickChoice, TheOrderDoesNotDependOnTheListing) {
  Strings best_first = {"1.10+cu126torch2.9",
                        "1.9+cu128torch2.9.1",
                        "1.9+cu128torch2.9",
                        "1.9+cu128torch2.9.0",
                        "1.9+cu128torch2.7.0andhigher.post10",
                        "1.9+cu128torch2.7.0andhigher.post9",
                        "1.9+cu12torch2.9.1",
                        "1.9+cu129torch2.9.1",
                        "1.9+cu124torch2.9.1",
                        "1.9+torch2.9.1",
                        "2.0"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (; !best_first.empty(); best_first.erase(best_first.begin())) {
    Strings shuffled = best_first;
    std::ranges::shuffle(shuffled, random);
    EXPECT_EQ(chosen_of(shuffled, wanted_on(Os::linux)), best_first.front());
  }
}

TEST(PickChoice, WhatMustFit) {
  for (const char* version : {"1+cu128torch2.8", "1+cu128torch2.10.0andhigher", "1+cu130torch2.9", "1+cpu",
                              "1+rocm6.4", "1+torch2.9xpu", "1+cxx11abiFALSE"})
    EXPECT_EQ(chosen_of({version}, wanted_on(Os::linux)), "");
  EXPECT_EQ(chosen_of({"1+cxx11abiFALSE"}, wanted_on(Os::windows)), "1+cxx11abiFALSE");
}

TEST(PickChoice, AToolkitOlderThanTheGpuDoesNotFit) {
  Wanted wanted = wanted_on(Os::windows);
  wanted.gpus = {Arch{.sm = 120}};
  EXPECT_EQ(chosen_of({"2+cu126", "1+cu128"}, wanted), "1+cu128");
}

TEST(PickChoice, AVersionCanBePinned) {
  Wanted wanted = wanted_on(Os::windows);
  wanted.specifiers = "==1.0";
  EXPECT_EQ(chosen_of({"2+cu128", "1+cu128"}, wanted), "1+cu128");
  wanted.specifiers = ">1,<3";
  EXPECT_EQ(chosen_of({"3+cu128", "2+cu128", "1+cu128"}, wanted), "2+cu128");
}

TEST(PickChoice, OnlyAnExactVersionTakesAYankedWheel) {
  const auto is_taken = [](const std::string& specifiers) {
    Wanted wanted = wanted_on(Os::windows);
    wanted.specifiers = specifiers;
    return choose({{.name = wheel_of("1.2+cu128"), .yanked = true}}, wanted, compatibility(),
                  [](const IndexFile&, const wheel::Label&) { return std::string(); })
        .chosen.has_value();
  };
  for (const char* exact : {"==1.2", ">1,==1.2"}) EXPECT_TRUE(is_taken(exact)) << exact;
  for (const char* range : {"", ">1", "==1.*"}) EXPECT_FALSE(is_taken(range)) << range;
}

TEST(PickChoice, AWheelForNvidiasContainerFitsOnlyThere) {
  Wanted wanted = wanted_on(Os::linux);
  wanted.torch = "2.5.0";
  const Strings versions = {"1+cu12torch25.05", "1+cu12torch25.04", "1+cu12torch2.5"};
  EXPECT_EQ(chosen_of(versions, wanted), "1+cu12torch2.5");
  wanted.container = "25.04";
  EXPECT_EQ(chosen_of(versions, wanted), "1+cu12torch25.04");
}

TEST(PickListing, AnAddressOfGitHubsPagesNamesItsReleases) {
  const std::string site = "https://github.com/o/r";
  EXPECT_EQ(as_github_place(site), "github:o/r");
  EXPECT_EQ(as_github_place(site + "/releases/"), "github:o/r");
  EXPECT_EQ(as_github_place(site + "/releases/tag/v1%2Bcu"), "github:o/r@v1+cu");
  for (const std::string& other : {site + "/releases/download/v1/a.whl", std::string("github.com/o/r")})
    EXPECT_EQ(as_github_place(other), other);
}

}  // namespace
}  // namespace gpuwheel::pick
