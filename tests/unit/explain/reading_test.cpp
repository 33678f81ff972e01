#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "explain/logs.h"
#include "explain/prefilter.h"
#include "explain/statements.h"
#include "io/knowledge.h"

namespace gpuwheel::explain {
namespace {

TEST(Prefilter, RulesOutPatternsWhoseFixedTextIsAbsent) {
  const Prefilter prefilter(
      {R"(error C1128\b)", "No (CUDA|HIP) GPU(?! here)", "命令行太长", R"((?<n>\w+) twice \k<n>)"});
  using Found = std::vector<int>;
  EXPECT_EQ(prefilter.candidates("a.cpp: ERROR\t c1128: no hipGPU"), (Found{0, 1}));
  EXPECT_EQ(prefilter.candidates("命令行太长。"), Found{2});
  EXPECT_EQ(prefilter.candidates("a twice a"), Found{3});
  EXPECT_EQ(prefilter.candidates("error C2065: no AMD GPU"), Found{});
}

TEST(Prefilter, TriesOnEveryLineWhatItCannotRuleOut) {
  EXPECT_EQ(Prefilter({R"(^\d+$)", R"((?x) only \h PCRE2)"}).candidates("anything"), (std::vector{0, 1}));
}

TEST(Prefilter, LeavesFewBuiltInRulesForAnOrdinaryLine) {
  EXPECT_LE(built_in_rules().prefilter.candidates("copying attn/ops.py -> build/lib/attn").size(), 3U);
}

TEST(Rules, APatternNeedsNoFixedText) {
  const Value causes = parse_toml(R"([other.codes]
meaning = "A code."
fix = "Look it up."
patterns = ['^\d{3}-\d{3}$'])",
                                  "test");
  EXPECT_EQ(cause_of(compile_rules(load_data("explain"), causes), "start\n123-456\n").value().id.name(),
            "codes");
}

TEST(LogLines, AMessageInAnotherScriptIsFoundAfterAnyAmountOfThatScript) {
  std::string log;
  while (log.size() < 1'200'000)
    log += "正在生成代码，该文件包含不能在当前代码页中表示的字符，请稍候，正在生成代码。\n\n";
  EXPECT_EQ(verdict_on(log + "命令行太长。\n").substr(0, 21), "command-line-too-long");
}

TEST(Prefilter, NeverHidesAMatchOfARandomPattern) {
  std::mt19937 random(7);
  const auto any_of = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const Strings items{"a",         "b",
                      "ab",        "1",
                      "-",         "(a|b1)",
                      "(ab|)",     "(?<n>b a)",
                      "[a-]",      ".",
                      "\\d",       "\\.",
                      "(?!a)b",    "(a(b|1)?|-)",
                      "abab",      "[1:]",
                      "b:b1",      "(abab.|b:b1)",
                      "(?<=ab)1b", "(?=aba)",
                      "(?<!b:b)",  "\\s",
                      "[ a]",      "[(?!]",
                      "\\(",       "(?-i:aB)",
                      "(?>ab|a)",  "(?:(?<m>a|b)1\\k<m>)"};
  int matches = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string source;
    for (auto n = 1 + random() % 4; n > 0; --n)
      source += any_of(items) + any_of({"", "", "", " ", "?", "*", "+", "{0,2}", "{2}", "+?", "++", "|b"});
    const Pattern pattern(source, "test");
    const Prefilter prefilter({source});
    for (int sample = 0; sample < 40; ++sample) {
      std::string text;
      for (auto n = random() % 8; n > 0; --n)
        text += any_of({"a", "B", "b", "1", " ", "-", ".", ":", "aBab", "b:b 1", "(", "\t"});
      if (!pattern.find(text)) continue;
      ++matches;
      ASSERT_EQ(prefilter.candidates(text).size(), 1) << source << " on " << text;
    }
  }
  EXPECT_GT(matches, 1000);
}

TEST(LogLines, LoseTheirDecorations) {
  for (const char* line : {"> > #9 4.292   text", "[rank12]: text", "builder-1  | text", "3>text", "E   text",
                           "[build] text", "attn> text"})
    EXPECT_EQ(undecorated(line), "text");
  for (const char* line : {"[2/4] nvcc", "[WARNING] text", "132 | #error text", "12 errors"})
    EXPECT_EQ(undecorated(line), line);
}

TEST(LogLines, AMessageIsFoundAtAnyOffsetOfAHugeLine) {
  for (const std::size_t offset : {4080, 7660, 262'130, 600'000})
    EXPECT_EQ(verdict_on("first\n" + std::string(offset, 'x') + " No space left on device " +
                         std::string(9000, 'y') + "\nlast\n"),
              "disk-full:2")
        << offset;
}

TEST(LogLines, ARuleThatHasMatchedCountsAgainAfterASuccess) {
  std::string log = "a.cpp:1:1: error: a probe\nNo space left on device\n";
  for (int line = 0; line < 30'000; ++line)
    log += "copying attn/functional.py -> build/lib/attn/functional.py\n\n";
  EXPECT_EQ(verdict_on(log + "Successfully built attn\nNo space left on device\n"), "disk-full:60004");
}

TEST(LogLines, ProgressBarsDoNotCountAsLines) {
  EXPECT_EQ(verdict_on("10%\r50%\r100%\nworking\rNo CUDA toolset found.\n"), "cuda-vs-integration-missing:2");
}

TEST(LogLines, AnArchiveIsRefused) {
  EXPECT_THROW(verdict_on("PK\x03\x04 error"), Error);
}

TEST(LogLines, DamagedLogsGivePrintableFindingsOnLinesThatExist) {
  std::mt19937 random(11);
  const std::string whole = read_text(log_data("084.log"));
  for (int round = 0; round < 150; ++round) {
    std::string log = whole.substr(0, 1 + random() % whole.size());
    for (int change = 0; change < 60; ++change)
      log[random() % log.size()] =
          static_cast<char>(random() % 3 == 0 ? "\x1b[\r\n"[random() % 4] : random());
    for (const Diagnosis& diagnosis : diagnoses_of("start\n" + log)) {
      EXPECT_LE(diagnosis.finding.line, 2U + std::ranges::count(log, '\n'));
      EXPECT_EQ(diagnosis.excerpt.at(0), printable(diagnosis.excerpt.at(0)));
    }
  }
}

}  // namespace
}  // namespace gpuwheel::explain
