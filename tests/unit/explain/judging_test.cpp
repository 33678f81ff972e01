#include <gtest/gtest.h>

#include "base/error.h"
#include "explain/logs.h"
#include "platform/cxx_runtime.h"

namespace gpuwheel::explain {
namespace {

std::string hint_for(std::string_view log) {
  return diagnoses_of(log).at(0).finding.hint;
}

// A case begins with `== CAUSE SOURCE`, and its decisive line with `@@`. `CAUSE?` expects candidates.
void check_cases(std::string_view file, std::size_t least = 30) {
  const std::string text = replace_all("\n" + read_text(log_data(file)), "\n== ", "\n\x01");
  const Strings cases = split(text.substr(1), "\x01");
  ASSERT_GE(cases.size(), least);
  for (const std::string& one : cases) {
    const std::string heading = one.substr(0, one.find('\n'));
    if (heading.ends_with("(the log does not tell)")) continue;
    const std::string log = one.substr(heading.size() + 1);
    const std::size_t mark = log.find("@@");
    const auto line = mark == std::string::npos ? 0 : 1 + std::ranges::count(log.substr(0, mark), '\n');
    const std::string unmarked = mark == std::string::npos ? log : log.substr(0, mark) + log.substr(mark + 2);
    const std::string label = split(heading, " ")[0];
    EXPECT_EQ(verdict_on(unmarked), fmt::format("{}:{}", replace_all(label, "?", ""), line)) << heading;
    const std::vector<Diagnosis> found = diagnoses_of(unmarked);
    EXPECT_EQ(!found.empty() && !found[0].candidates.empty(), label.ends_with('?')) << heading;
  }
}

TEST(Causes, OfTheRealMsvc) {
  check_cases("msvc.txt", 8);
}

TEST(Causes, OfPublicReports) {
  for (int set = 1; set <= 9; ++set) check_cases(fmt::format("reports-{}.txt", set));
}

TEST(Causes, OfWrittenCases) {
  check_cases("cases.txt");
  check_cases("families.txt");
  check_cases("symptoms.txt");
  check_cases("kinds.txt");
  check_cases("first-errors.txt");
  check_cases("applications.txt");
  check_cases("rocm.txt", 15);
  check_cases("wordings.txt");
  check_cases("look-alikes.txt");
}

TEST(Causes, EachExampleGivesItsOwnCause) {
  for (const Cause& cause : built_in_rules().causes) EXPECT_EQ(verdict_on(cause.example), cause.id + ":1");
}

TEST(Causes, ALogGetsAtMostThreeCandidates) {
  for (const Sign& sign : built_in_rules().signs) EXPECT_LE(sign.wording.candidates.size(), 3) << sign.id;
}

TEST(Causes, AnEarlierBugIsListedAfterAStatedCause) {
  const auto found = diagnoses_of(
      "a.cpp:1:2: error: expected ';'\n1\n2\n3\n4\nc++: fatal error: Killed signal terminated program "
      "cc1plus\n");
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].finding.id.name(), "out-of-memory");
  EXPECT_EQ(found[1].finding.line, 1);
}

TEST(Causes, AGeneralOneComesWithTheFileAndTheCommand) {
  const Diagnosis found =
      diagnoses_of("nvcc -c k.cu\nk.cu(3): error: identifier \"cudaNovelty\" is undefined\n").at(0);
  EXPECT_EQ(found.finding.id.name(), "cuda-version-differs");
  EXPECT_EQ(found.file, "k.cu");
  EXPECT_EQ(found.command, "nvcc -c k.cu");
}

TEST(Causes, AWarningAboutTheExtensionIsListedAfterAnUnknownException) {
  const auto found = diagnoses_of("CUDA extension not installed.\nKeyError: 'scales'\n");
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].finding.line, 2);
  EXPECT_EQ(found[1].finding.id.name(), "extension-not-built");
  EXPECT_EQ(found[1].finding.severity, Severity::warning);
}

TEST(Advice, NamesTheToolsetThatFits) {
  const std::string hint = hint_for(R"("C:\VS\VC\Tools\MSVC\14.42.34433\bin\HostX86\x64\cl.exe" /c a.cpp
C:\CUDA\v12.1\include\crt/host_config.h(153): fatal error C1189: #error:  -- unsupported Microsoft Visual Studio version!)");
  EXPECT_TRUE(hint.starts_with("CUDA 12.1 accepts MSVC up to 14.39, and this is 14.42.")) << hint;
  EXPECT_TRUE(contains(hint, "-vcvars_ver=14.39") && contains(hint, "CUDA 12.4")) << hint;
}

TEST(Advice, TakesItsVersionsFromTheLog) {
  const std::vector<std::pair<std::string, std::string>> expected{
      {"013.log", "compute capability 8.6"},
      {"021.log", "CUDA 12.2, and torch was built with 11.3"},
      {"023.log", "sm_61"},
      {"042.log", "CUDA up to 11.7"},
      // Microsoft's runtime cannot demangle GCC's names, and gpuwheel then reads only their beginning.
      {"060.log", demangle_with_runtime("_Z1fv").empty() ? "c10::Error" : "c10::Error::Error"},
      {"067.log", "g++-12"},
      {"073.log", "needs CUDA 12.8 or later, and this is CUDA 12.6"},
      {"087.log", "MSVC 14.43 needs CUDA 12.4, and this is CUDA 11.6"},
      {"092.log", "toolkit install cu121"}};
  for (const auto& [file, words] : expected) {
    const std::string hint = hint_for(read_text(log_data(file)));
    EXPECT_TRUE(contains(hint, words)) << file << ": " << hint;
  }
}

TEST(Advice, NamesTheEdit) {
  const std::vector<std::pair<std::string, std::string>> expected{
      {R"(C:\a\k.h(21): error: identifier "M_LOG2E" is undefined)", "_USE_MATH_DEFINES"},
      {R"(C:\a\k.cu(3): error: identifier "uint" is undefined)", "`unsigned int`"},
      {"cl : Command line error D8021 : invalid numeric argument '/Wall2'", "`/O2` for `-O3`"},
      {"ld: cannot find -lcuda", "lib64/stubs"},
      {R"(k.cu(9): error: identifier "FLT_MAX" is undefined)", "<cfloat>"},
      {"RuntimeError: The current installed version of g++ (14.3.0) is greater than the maximum required "
       "version "
       "by CUDA 12.9. Please make sure to use an adequate version of g++ (>=6.0.0, <14.0).",
       "install g++-13"}};
  for (const auto& [log, words] : expected) EXPECT_TRUE(contains(hint_for(log), words)) << hint_for(log);
}

TEST(Advice, SaysWhatTheHipSdkLacks) {
  const auto found =
      diagnoses_of(R"(-- Could NOT find MPI_C (missing: MPI_C_LIB_NAMES MPI_C_HEADER_DIR MPI_C_WORKS)
CMake Warning at cmake/Dependencies.cmake:820 (message):
  Not compiling with OpenMP.
CUDA_TOOLKIT_ROOT_DIR not found or specified
-- Could NOT find CUDA (missing: CUDA_TOOLKIT_ROOT_DIR CUDA_NVCC_EXECUTABLE)
CMake Warning at cmake/public/cuda.cmake:31 (message):
  Caffe2: CUDA cannot be found.
-- Found HIP: C:/Program Files/AMD/ROCm/6.2 (found suitable version "6.2.41512-db3292736")
CMake Error at cmake/public/LoadHIP.cmake:36 (find_package):
  Could not find a package configuration file provided by "amd_comgr" with
  any of the following names:
-- Configuring incomplete, errors occurred!)");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].finding.id.name(), "rocm-package-missing");
  EXPECT_EQ(found[0].finding.line, 10);
  EXPECT_TRUE(found[0].finding.hint.starts_with("HIP SDK 6.2 lacks the package `amd_comgr`."));
  EXPECT_TRUE(contains(found[0].finding.hint, "pip SDK"));
}

TEST(CauseRules, ThatCannotWorkAreRefused) {
  for (const char* line : {"patterns = ['(open']", "strength = 'sure'", "candidates = [['absent', 'text']]",
                           "candidates = [['mine']]", "other = {like = 'absent'}"}) {
    const Value topic = parse_toml(fmt::format("[mine]\nmeaning = 'm'\nfix = 'f'\n{}", line), "test");
    EXPECT_THROW(compile_rules(Value::table(), Value::table({{"other", topic}})), Error) << line;
  }
}

}  // namespace
}  // namespace gpuwheel::explain
