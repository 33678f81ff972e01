#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "explain/literals.h"
#include "explain/logs.h"
#include "explain/prefilter.h"
#include "explain/statements.h"

namespace gpuwheel::explain {
namespace {

TEST(RequiredLiterals, AreWhatEveryMatchHolds) {
  using Clauses = std::vector<Strings>;
  EXPECT_EQ(required_literals(R"(error C1128\b)"), Clauses{{"errorc1128"}});
  EXPECT_EQ(required_literals("No (CUDA|HIP) GPU"), Clauses{Strings({"nohipgpu", "nocudagpu"})});
  EXPECT_EQ(required_literals("(a long optional part )?short"), Clauses{{"short"}});
  EXPECT_EQ(required_literals(R"(x\d+ colou?r:(?!never this))"),
            (Clauses{Strings({"color:", "colour:"}), {"x"}}));
  EXPECT_EQ(required_literals(R"(words|\d+)"), Clauses{});
  EXPECT_EQ(required_literals(R"(\x41BC)"), Clauses{});
}

TEST(RequiredLiterals, OfEveryBuiltInRuleSuitTheFastSearch) {
  for (const Rule& rule : built_in_rules().rules)
    EXPECT_TRUE(rule.literals.empty() || rule.literals[0][0].size() >= LiteralSet::shortest)
        << rule.pattern.source();
}

TEST(RequiredLiterals, NeverHideAMatchOfARandomPattern) {
  std::mt19937 random(7);
  const auto any_of = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const Strings items{"a",      "b",           "ab",   "1",    "-",    "(a|b1)",
                      "(ab|)",  "(?<n>b a)",   "[a-]", ".",    "\\d",  "\\.",
                      "(?!a)b", "(a(b|1)?|-)", "abab", "[1:]", "b:b1", "(abab.|b:b1)"};
  int matches = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string source;
    for (auto n = 1 + random() % 4; n > 0; --n)
      source += any_of(items) + any_of({"", "", "", " ", "?", "*", "+", "{0,2}", "{2}", "+?", "|b"});
    const Pattern pattern(source, "test");
    const std::vector<Strings> literals = required_literals(source);
    if (literals.empty()) continue;
    Prefilter prefilter;
    prefilter.add(literals);
    for (int sample = 0; sample < 40; ++sample) {
      std::string text;
      for (auto n = random() % 8; n > 0; --n)
        text += any_of({"a", "B", "b", "1", " ", "-", ".", ":", "aBab", "b:b 1"});
      if (!pattern.find(text)) continue;
      ++matches;
      ASSERT_EQ(prefilter.candidates(text, {0}).size(), 1) << source << " on " << text;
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

TEST(LogLines, ARuleThatWasSpentCountsAgainAfterASuccess) {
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
