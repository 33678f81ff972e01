#include <gtest/gtest.h>

#include "io/knowledge.h"
#include "model/arch.h"
#include "model/backend.h"

namespace gpuwheel {
namespace {

TEST(Backend, HasManySpellings) {
  for (const char* text : {"cu128", "CU128", "cuda12.8", "12.8", " CUDA 12.8.1", "cuda-128"})
    EXPECT_EQ(Backend::parse(text).value_or(Backend{}).to_string(), "cu128") << text;
  for (const char* text : {"", "cu12", "cu", "rocm", "gpu", "12.80"})
    EXPECT_FALSE(Backend::parse(text)) << text;
  EXPECT_LT(Backend::parse("rocm7.2"), Backend::parse("ROCm7.14"));
}

TEST(PythonVersion, KeepsItsMinorVersionWhole) {
  for (const char* text : {"3.10", "3.10.4", "310", "cp310", "Python 3.10"})
    EXPECT_EQ(PythonVersion::parse(text).value_or(PythonVersion{}).tag(), "cp310") << text;
  EXPECT_EQ(PythonVersion::parse("3.13t")->tag(), "cp313t");
}

TEST(Arch, EveryTargetRoundTripsInBothSpellings) {
  for (const CudaFacts& cuda : compatibility().cuda)
    for (const Arch& arch : cuda.targets) {
      EXPECT_EQ(Arch::parse(arch.to_string()), arch);
      EXPECT_EQ(Arch::parse(arch.code_name()), arch);
    }
  EXPECT_EQ(Arch::parse("90A+ptx")->to_string(), "9.0a+PTX");
}

}  // namespace
}  // namespace gpuwheel
