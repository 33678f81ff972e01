#include <gtest/gtest.h>

#include <random>

#include "compile/dependencies.h"
#include "compile/mentions.h"
#include "compile/objects.h"
#include "compile/words.h"
#include "io/text_file.h"
#include "platform/process.h"

namespace gpuwheel::compile {
namespace {

Invocation invocation_of(std::string_view line) {
  return read_invocation(split(line, " "), Variables());
}

TEST(Invocation, FoldersOutputsAndThreadsStayOutOfTheKey) {
  const Invocation one = invocation_of("nvcc -MD -MF a.d -I/a/x,/a/y --threads 4 -c /a/k.cu -o a.o -O3");
  EXPECT_EQ(one.flags, invocation_of("nvcc -I /b/x -I=/b/y -c /b/k.cu -t2 -o b.o -O3").flags);
  EXPECT_EQ(one.depfile.path, "a.d");
  EXPECT_EQ(one.why_uncacheable, "");
  EXPECT_NE(invocation_of("cc -c k.c -DP=/a").flags, invocation_of("cc -c k.c -DP=/b").flags);
}

TEST(Invocation, WantsNoMoreThreadsThanArchitectures) {
  const auto threads = [](std::string_view archs) {
    return invocation_of(fmt::format("nvcc -t4 -c k.cu {}", archs)).threads;
  };
  EXPECT_EQ(threads(""), 1U);
  EXPECT_EQ(threads("-gencode arch=compute_80,code=sm_80"), 1U);
  EXPECT_EQ(threads("-arch=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]"), 2U);
  EXPECT_EQ(threads("-arch=compute_70 -code=sm_70,sm_75,sm_80,sm_86,sm_90"), 4U);
  EXPECT_EQ(threads("-arch=all-major"), 4U);
}

TEST(Invocation, KnowsWhatEmbedsPathsAndWhatCannotBeCached) {
  for (const char* flag :
       {"-g", "-G", "-lineinfo", "-rdc=true", "-dc", "-Xcompiler -g", "-gencode=arch=compute_80,code=lto_80"})
    EXPECT_TRUE(invocation_of(fmt::format("nvcc -c k.cu {}", flag)).embeds_paths) << flag;
  EXPECT_FALSE(invocation_of("nvcc -c k.cu -gencode arch=compute_80,code=sm_80 -rdc=false").embeds_paths);
  EXPECT_TRUE(invocation_of("cl /c k.cpp /GL").embeds_types);
  EXPECT_FALSE(invocation_of("nvcc -c k.cu -lineinfo").embeds_types);
  EXPECT_FALSE(invocation_of("cc -g -c k.c -g0").embeds_paths);
  EXPECT_TRUE(invocation_of("cc -g0 -c k.c -g").embeds_paths);
  EXPECT_EQ(invocation_of("cc -c k.c -MD -MQ $(out)/k.o").depfile.targets, Strings{"$$(out)/k.o"});
  for (const char* line :
       {"nvcc -c k.cu -arch=native", "nvcc -c k.cu -Xcompiler -march=native", "g++ -c a.cpp b.cpp",
        "g++ -c a.cpp --coverage", "cl /c a.cpp /Zi", "g++ -c a.cpp @missing"})
    EXPECT_NE(invocation_of(line).why_uncacheable, "") << line;
}

TEST(CompilerText, RandomPathsSurviveDepfilesAndCommandLines) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Strings words(3, "C:");
    for (std::string& word : words)
      for (int i = 0; i < 5; ++i) word += Strings{"a", " ", "#", "$", "/", "\\b", "é"}[random() % 7];
    EXPECT_EQ(parse_depfile(format_depfile({"", {"C:/a.o"}, true}, words)), words);
    words.emplace_back(R"(a\"b\)");
    for (const Os os : {Os::linux, Os::windows}) {
      // Unlike a shell, GCC reads a backslash inside single quotes as an escape too.
      const Strings given = os == Os::windows ? words : Strings{"a b", "c'd", ""};
      EXPECT_EQ(split_words(display_command(given, os), os), given);
    }
  }
}

TEST(CompilerText, TheRealClsNotesArePartedFromItsMessages) {
  const Path data = Path(__FILE__).parent_path().parent_path().parent_path() / "data";
  const IncludeNotes notes = parse_include_notes(read_file(data / "msvc" / "show-includes.txt"));
  ASSERT_EQ(notes.files.size(), 8);
  EXPECT_EQ(notes.files[0], R"(inc\a.h)");
  EXPECT_EQ(notes.files[1], R"(C:\project\inc\sub/b.h)");
  EXPECT_EQ(notes.files[2], R"(C:\msvc\Windows Kits\10\Include\10.0.26100.0\ucrt\stddef.h)");
  EXPECT_EQ(split(notes.rest, "\r\n"),
            (Strings{"k.cpp", "k.cpp(2): warning C4305: 'initializing': truncation from 'double' to 'float'",
                     "k.cpp(2): warning C4101: 'unused': unreferenced local variable"}));
}

TEST(CompilerText, AMovedFolderIsRespelledWithTheSlashesOfTheMessage) {
  EXPECT_EQ(respell_folders(R"(C:/a/include\x.h(1) C:\a\include\y.h)", {R"(C:\a\include)"}, {R"(D:\b)"}),
            R"(D:/b\x.h(1) D:\b\y.h)");
}

TEST(CompilerText, MentionsCoverEveryWayToNameAHeader) {
  const Mentions found = find_mentions(
      "\xEF\xBB\xBF#include \"a.h\"\r\n # include_next <b/c.h>\n#if HAS(<d.h>) && \\\n "
      "__has_include(\"e.h\")\n#include NAME\n");
  EXPECT_EQ(found.quoted, Strings{"a.h"});
  EXPECT_EQ(found.angled, Strings{"b/c.h"});
  EXPECT_EQ(found.tested, (Strings{"d.h", "e.h"}));
  EXPECT_TRUE(found.computes);
  EXPECT_EQ(find_mentions("auto when = __TIME__;").why_uncacheable, "__TIME__");
  EXPECT_EQ(find_mentions("int n; // not __TIME__").why_uncacheable, "");
  EXPECT_NE(find_mentions(R"(auto s = "http://" __TIME__;)").why_uncacheable, "");
  EXPECT_NE(find_mentions(R"(asm("\t.include \"v.s\"");)").why_uncacheable, "");
}

}  // namespace
}  // namespace gpuwheel::compile
