#include "plan/label.h"

#include <gtest/gtest.h>

namespace gpuwheel::plan {
namespace {

TEST(PlanLabel, TheProjectsOwnLocalVersionStaysBeforeIt) {
  const std::string label = "cu130torch2.11";
  for (const char* own : {"1.gabc1234.dirty", "git7f3a.d20260318", "myfork", "cudagraphs", "opt3"})
    EXPECT_EQ(after_own_local(own, label), fmt::format("{}.{}", own, label));
  EXPECT_EQ(after_own_local("", label), label);
  EXPECT_EQ(after_own_local("gabc1234", ""), "gabc1234");
  EXPECT_EQ(after_own_local("abc1234", "cu130.abc1234"), "cu130.abc1234");
}

TEST(PlanLabel, NamesTheBackendAndTorchOnce) {
  for (const char* own : {"cu130", "cpu", "cu12torch2.6cxx11abiTRUE", "rocm6.2.4", "torch2.11", "pt211cu130"})
    EXPECT_EQ(after_own_local(own, "cu130torch2.11"), "cu130torch2.11") << own;
  EXPECT_EQ(after_own_local("rocm6.2.1234abc", "rocm6.2"), "1234abc.rocm6.2");
  EXPECT_EQ(after_own_local("torch2.11.cu130", "cu130"), "torch2.11.cu130");
}

}  // namespace
}  // namespace gpuwheel::plan
