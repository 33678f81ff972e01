#include "toolchain/glibc.h"

#include <gtest/gtest.h>

#include <random>

#include "io/staged.h"
#include "io/text_file.h"
#include "toolchain/choice.h"

namespace gpuwheel::toolchain {
namespace {

// The forms of these declarations in CUDA 12.9, 13.0 and 13.2.
std::string math_header(std::string_view after_sinpi, std::string_view after_rsqrt) {
  return fmt::format(
      " * - sinpi(x) returns a NaN\n"
      "extern __DEVICE_FUNCTIONS_DECL__ __device_builtin__ double      sinpi(double x){};\n"
      "extern __DEVICE_FUNCTIONS_DECL__ __device_builtin__ float       rsqrtf(float x){};\n"
      "__MATH_FUNCTIONS_DECL__ float sinpi(const float a);\n"
      "__func__(double sinpi(double a));\n",
      after_sinpi, after_rsqrt);
}

TEST(Glibc, TheToolkitsHeaderTellsWhichOneClashes) {
  EXPECT_EQ(first_clashing_glibc(math_header("", "")), (Version{2, 41}));
  EXPECT_EQ(first_clashing_glibc(math_header(" __NV_SPECIFIER", "")), (Version{2, 42}));
  EXPECT_TRUE(first_clashing_glibc(math_header(" __NV_SPECIFIER", " _NV_RSQRT_SPECIFIER")).empty());
  EXPECT_TRUE(first_clashing_glibc(math_header(" noexcept (true)", " throw()")).empty());
}

TEST(Glibc, AnyHeaderIsMendedOnceAndForAll) {
  std::mt19937 random(41);
  const TemporaryFolder include;
  const Path file = include.path() / "crt" / "math_functions.h";
  for (int round = 0; round < 50; ++round) {
    std::string text = math_header("", "");
    for (int cut = 0; cut < round % 5; ++cut) text.erase(random() % text.size(), random() % 8);
    write_file(file, text);
    patch_math_declarations(include.path());
    const std::string mended = read_text(file);
    EXPECT_TRUE(first_clashing_glibc(mended).empty()) << text;
    patch_math_declarations(include.path());
    EXPECT_EQ(read_text(file), mended);
  }
}

TEST(Glibc, AToolkitThatClashesNeedsACompilerWithAnOlderOneOrIsReplaced) {
  const auto gcc_with = [](const Version& glibc) { return HostCompiler{.version = {12, 1}, .glibc = glibc}; };
  Machine machine{.os = Os::linux,
                  .cuda = {{.version = {12, 8}, .root = "/cuda", .clashing_glibc = {2, 41}}},
                  .compilers = {gcc_with({2, 41})}};
  const Request request{.backend = *Backend::parse("cu128"), .variables = Variables()};
  Choice choice = choose(machine, request);
  EXPECT_TRUE(choice.must_install);
  EXPECT_EQ(choice.findings.at(0).id.name(), "glibc-too-new");

  machine.compilers.push_back(gcc_with({2, 28}));  // as conda's has
  choice = choose(machine, request);
  EXPECT_FALSE(choice.must_install);
  EXPECT_EQ(choice.compiler->glibc, (Version{2, 28}));
}

}  // namespace
}  // namespace gpuwheel::toolchain
