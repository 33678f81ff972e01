#include <gtest/gtest.h>

#include "binary/cubin.h"
#include "binary/demangle.h"
#include "binary/device_code.h"

namespace gpuwheel::binary {
namespace {

TEST(Demangle, NamesOfVisualCpp) {
  const std::map<std::string_view, std::string_view> cases = {
      {"??1Error@c10@@UEAA@XZ", "c10::Error::~Error()"},
      {"??0Tensor@at@@QEAA@$$QEAV01@@Z", "at::Tensor::Tensor(at::Tensor&&)"},
      {"??$data_ptr@M@TensorBase@at@@QEBAPEAMXZ", "at::TensorBase::data_ptr<float>() const"},
      {"?_singleton@UndefinedTensorImpl@c10@@0U12@A", "c10::UndefinedTensorImpl::_singleton"},
      {"?torchCheckFail@detail@c10@@YAXPEBD0IAEBV?$basic_string@DU?$char_traits@D@std@@V?$allocator@D@2@@std@"
       "@@Z",
       "c10::detail::torchCheckFail(char const*, char const*, unsigned int, std::string const&)"},
      {"?f@a@@YAX!", "a::f(...)"},
      {"?", "?"}};
  for (const auto& [symbol, text] : cases) EXPECT_EQ(demangle(symbol), text);
}

TEST(Demangle, ANameThatWouldDoubleWithoutEndKeepsItsBeginning) {
  std::string symbol = "_ZN5flash7forwardI1AIiE";
  for (const char index : std::string_view("23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    symbol += fmt::format("S1_IS{0}_S{0}_E", index);
  EXPECT_EQ(demangle(symbol + "EEvv"), "flash::forward<...>");
  EXPECT_EQ(demangle("plain\x1b"), "plain?");
}

TEST(KernelComparison, CubsEmptyKernelIsNoGap) {
  const auto gaps_with = [](const std::string& name) {
    KernelComparison comparison;
    // Kepler's code for an empty body is not recognised, so there the kernel seems to work.
    comparison.add({.arch = {.sm = 35}}, Kernels{{.name = name}});
    comparison.add({.arch = {.sm = 80}}, Kernels{{.name = name, .empty = true}});
    Fatbin fatbin;
    comparison.conclude(fatbin);
    return fatbin.gaps.size();
  };
  EXPECT_EQ(gaps_with("_ZN3cub11EmptyKernelIvEEvv"), 0U);
  EXPECT_EQ(gaps_with("_ZN3cub10ScanKernelIvEEvv"), 1U);
}

TEST(PtxKernels, AreFoundAmongDeclarationsAndInAnyBeginningOfTheText) {
  const std::string ptx =
      ".extern .entry declared(.param .u64 p);\n"
      ".visible .entry hollow(\n.param .u64 p\n)\n.maxntid 32, 1, 1\n{\n.reg .b32 %r<2>;\n\n.loc 1 2 "
      "3\nret;\n}\n"
      ".entry stops()\n{\n// begin inline asm\ntrap;\nret;\n}\n"
      ".entry works(.param .u64 p)\n{\n$L__func_begin0:\nld.param.u64 %rd1, [p];\nret;\n}\n";
  Strings seen;
  for (const Kernel& kernel : read_ptx_kernels(ptx))
    seen.push_back(fmt::format("{} {} {}", kernel.name, kernel.empty, kernel.traps));
  EXPECT_EQ(seen, (Strings{"hollow true false", "stops true true", "works false false"}));
  for (std::size_t size = 0; size < ptx.size(); ++size)
    EXPECT_LE(read_ptx_kernels(ptx.substr(0, size)).size(), 3U);
}

TEST(DeviceScan, FindsAFatbinAtAnyOffset) {
  std::string fatbin("\x50\xED\x55\xBA\1\0\x10\0\x40", 9);
  fatbin.resize(16 + 64);
  fatbin[16] = 1;
  fatbin[16 + 4] = 64;
  fatbin[16 + 28] = 86;
  // Around the end of the window that is searched at a time, and after bytes that begin a magic number.
  for (std::size_t offset = 16 * kib - 30; offset < 16 * kib + 30; ++offset) {
    const std::string bytes = fmt::format("{}{}{}", std::string(offset, '\x50'), fatbin, fatbin);
    MemorySource source(bytes);
    const DeviceScan scan = scan_device_code(source, 0);
    ASSERT_EQ(scan.fatbins.size(), 2U);
    EXPECT_EQ(scan.fatbins[0].offset, offset);
    EXPECT_EQ(scan.fatbins[1].images.at(0).code.to_string(), "sm_86 PTX");
  }
}

}  // namespace
}  // namespace gpuwheel::binary
