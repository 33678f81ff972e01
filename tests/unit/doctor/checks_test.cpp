#include "doctor/checks.h"

#include <gtest/gtest.h>

#include <random>

#include "base/units.h"
#include "io/knowledge.h"
#include "resolve/pytorch_source.h"
#include "source/cmake_text.h"

namespace gpuwheel::doctor {
namespace {

Strings finding_ids(const Findings& findings) {
  Strings ids;
  for (const Finding& finding : findings) ids.emplace_back(finding.id.name());
  return ids;
}

Strings gpu_findings(const char* gpu, const Version& driver, const char* backend, const char* archs,
                     const toolchain::Choice& choice = {}) {
  resolve::Recipe recipe{{.backend = *Backend::parse(backend),
                          .archs = gpu_names().parse_list(archs),
                          .kind = WheelCell{.torch = TorchVersion("2.11.0")}}};
  recipe.choice = choice;
  return finding_ids(check_gpus({{{"", *Arch::parse(gpu)}}, driver}, recipe));
}

TEST(Doctor, RocmOnWindowsNeedsANameWithoutSpacesForTorch) {
  const auto refusals = [](const char* backend, const char* torch) {
    resolve::Recipe recipe{{.target = {Os::windows},
                            .backend = *Backend::parse(backend),
                            .kind = WheelCell{.torch = TorchVersion("2.12.0")}}};
    recipe.python = environment::Python{.torch = environment::Torch{.folder = torch}};
    return std::ranges::count(check_python(recipe), FindingId("space-in-path"), &Finding::id);
  };
  // A folder that does not exist has no short name.
  EXPECT_EQ(refusals("rocm7.14", "/absent/my env/torch"), 1);
  EXPECT_EQ(refusals("rocm7.14", "/absent/env/torch"), 0);
  EXPECT_EQ(refusals("cu130", "/absent/my env/torch"), 0);
}

TEST(Doctor, WhetherTheWheelRunsOnThisGpu) {
  EXPECT_EQ(gpu_findings("8.9", {580, 65}, "cu130", "8.0"), Strings{});
  EXPECT_EQ(gpu_findings("9.0", {580, 65}, "cu130", "8.0+PTX"), Strings{});
  EXPECT_EQ(gpu_findings("9.0", {580, 65}, "cu130", "8.0"), Strings{"no-kernel-image"});
  EXPECT_EQ(gpu_findings("12.0", {580, 65}, "cu126", "9.0+PTX"), Strings{"no-kernel-image"});
  EXPECT_EQ(gpu_findings("8.9", {570, 26}, "cu130", "8.9"), Strings{"driver-too-old"});
  EXPECT_EQ(gpu_findings("gfx1100", {}, "cu130", "8.9"), Strings{});
  const toolchain::Choice rocm{.rocm = toolchain::RocmSdk{.version = {7, 2}, .blas_targets = {"gfx1100"}}};
  EXPECT_EQ(gpu_findings("gfx1031", {}, "rocm7.2", "gfx1031", rocm), Strings{"rocm-arch-unsupported"});
}

TEST(Doctor, LowDiskAndMemory) {
  EXPECT_EQ(finding_ids(check_resources({50 * gib, 8 * gib})), Strings{});
  EXPECT_EQ(finding_ids(check_resources({5 * gib, 2 * gib})), (Strings{"disk-full", "out-of-memory"}));
  EXPECT_FALSE(has_error(check_resources({5 * gib, 2 * gib})));
  EXPECT_TRUE(has_error(check_resources({50 * mib, 8 * gib})));
}

TEST(Doctor, PathsAreCountedInCharactersAndWithTheirObjectFolder) {
  EXPECT_FALSE(check_path_length(std::string(209, 'h'), false, 50));
  EXPECT_TRUE(check_path_length(std::string(210, 'h'), false, 50));
  EXPECT_TRUE(check_path_length(std::string(170, 'c'), true, 50));
  EXPECT_FALSE(check_path_length(replace_all(std::string(200, 'x'), "x", "核"), false, 50));
}

constexpr std::string_view load_hip = R"cmake(
macro(find_package_and_print_version NAME)
  find_package("${NAME}" REQUIRED ${ARGN})
endmacro()
find_package_and_print_version(HIP 1.0 MODULE)
if(HIP_FOUND)
  message("see find_package(quoted REQUIRED)")
  find_package_and_print_version(hip REQUIRED CONFIG)
  # find_package_and_print_version(commented REQUIRED)
  find_package_and_print_version(rccl)
  IF(NOT WIN32)
    find_package_and_print_version(hsa-runtime64 REQUIRED)
  ELSE()
    find_package(for-windows REQUIRED)
  ENDIF()
  if(UNIX AND ROCM_VERSION_DEV VERSION_GREATER_EQUAL "6.2.0")
    find_package_and_print_version(hipblaslt REQUIRED)
  endif()
endif()
)cmake";

TEST(Doctor, WhatLoadHipRequiresDependsOnTheSystemAndTheVersion) {
  EXPECT_EQ(resolve::required_rocm_packages(load_hip, Os::windows, {6, 2}), (Strings{"hip", "for-windows"}));
  EXPECT_EQ(resolve::required_rocm_packages(load_hip, Os::linux, {6, 1}), (Strings{"hip", "hsa-runtime64"}));
  EXPECT_EQ(resolve::required_rocm_packages(load_hip, Os::linux, {6, 2}),
            (Strings{"hip", "hsa-runtime64", "hipblaslt"}));
}

TEST(Doctor, DamagedCmakeTextIsReadWithoutHarm) {
  std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  constexpr std::string_view signs = "()\"#\\[\n ";
  for (int round = 0; round < 500; ++round) {
    std::string text(load_hip.substr(0, 1 + random() % load_hip.size()));
    for (int n = 0; n < 4; ++n) text[random() % text.size()] = signs[random() % signs.size()];
    for (const std::string& package : resolve::required_rocm_packages(text, Os::linux, {7, 0}))
      ASSERT_TRUE(contains(text, package));
  }
}

}  // namespace
}  // namespace gpuwheel::doctor
