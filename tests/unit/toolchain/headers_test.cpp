#include "toolchain/headers.h"

#include <gtest/gtest.h>

#include "toolchain/wheel_layout.h"

namespace gpuwheel::toolchain {
namespace {

constexpr std::string_view host_config = R"(
#if __GNUC__ > 13

#error -- unsupported GNU version! gcc versions later than 13 are not supported!
#if (__clang_major__ >= 99) || (__clang_major__ < 3)
#error -- unsupported HOS clang version!
#if (__clang_major__ >=  19) || (__clang_major__ < 3)
#error -- unsupported clang version!
#if _MSC_VER < 1910 || _MSC_VER >= 1950

#error -- unsupported Microsoft Visual Studio version!
#elif _MSC_VER >= 1910 && _MSC_VER < 1911
#pragma message("deprecated")
#if _MSC_VER >= 1400
#define X
)";

TEST(Headers, HostConfigWithEitherLineEnd) {
  EXPECT_EQ(parse_host_config(host_config), (HostLimits{13, 18, 1910, 1949}));
  EXPECT_EQ(parse_host_config(replace_all(host_config, "\n", "\r\n")), (HostLimits{13, 18, 1910, 1949}));
}

TEST(Headers, AHeaderThatIsCutShortKeepsTheTablesLimits) {
  for (std::size_t size = 0; size < host_config.size(); ++size) {
    const HostLimits limits = parse_host_config(host_config.substr(0, size), {1, 2, 3, 4});
    ASSERT_TRUE(limits.max_gcc == 1 || limits.max_gcc == 13) << size;
    ASSERT_TRUE(limits.max_msc_ver == 4 || limits.max_msc_ver == 1949) << size;
  }
}

TEST(Headers, TheFloorOfTheStandardLibrary) {
  EXPECT_EQ(parse_stl_cuda_floor("(STL1002, \"Unexpected compiler version, expected CUDA 12.4 or newer.\");"),
            (Version{12, 4}));
  EXPECT_EQ(parse_stl_cuda_floor("#error STL1002: expected CUDA 10.1 Update 2 or newer."), (Version{10, 1}));
  EXPECT_TRUE(parse_stl_cuda_floor("#define _MSVC_STL_VERSION 142").empty());
}

TEST(Headers, TheDriverStubDefinesEveryVersionOfAFunction) {
  const std::string source =
      driver_stub_source("#define cuMemcpy __CUDA_API_PTDS(cuMemcpy_v2)\nCUresult cuInit(cuuint32_t);");
  for (const char* name : {"int cuInit(", "int cuMemcpy_v2(", "int cuMemcpy_v2_ptds("})
    EXPECT_TRUE(contains(source, name));
  EXPECT_FALSE(contains(source, "cuuint32_t"));
}

}  // namespace
}  // namespace gpuwheel::toolchain
