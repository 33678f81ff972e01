#include "verify/load_results.h"

#include <gtest/gtest.h>

namespace gpuwheel::verify {
namespace {

TEST(LoadResults, ALoadersErrorHasTheCauseThatExplainKnows) {
  const std::vector<std::pair<std::string, std::string>> errors{
      {"m.so: undefined symbol: _ZN2at4_ops5zeros4callEv", "torch-abi-mismatch"},
      {"[WinError 127] The specified procedure could not be found", "torch-abi-mismatch"},
      {"/tmp/m.so: undefined symbol: _Z6launchPf", "unresolved-symbol-at-link"},
      {"libhelper.so.1: cannot open shared object file: No such file or directory", "dll-not-found"},
      {"DLL load failed while importing m: 找不到指定的模块。", "dll-not-found"},
      {"libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by m.so)", "libstdcxx-too-old"},
      {"libc.so.6: version `GLIBC_2.38' not found (required by m.so)", "glibc-too-old"},
      {"something new", "unknown"}};
  Value binaries = Value::array();
  for (const auto& [error, id] : errors) binaries.push(Value::table({{"member", "m.so"}, {"error", error}}));
  const Findings findings = judge_loads(Value::table({{"binaries", binaries}})).findings;
  ASSERT_EQ(findings.size(), errors.size());
  for (std::size_t i = 0; i < errors.size(); ++i)
    EXPECT_EQ(findings[i].id.name(), errors[i].second) << errors[i].first;
  EXPECT_EQ(findings[2].hint, "a source file or a library was left out of the build");
}

}  // namespace
}  // namespace gpuwheel::verify
