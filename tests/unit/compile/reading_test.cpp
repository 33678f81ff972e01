#include <gtest/gtest.h>

#include <random>

#include "compile/dependencies.h"
#include "compile/mentions.h"
#include "compile/objects.h"
#include "compile/python_evidence.h"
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

Evidence evidence_for(std::string_view project, std::string_view torch = "",
                      std::string_view layout = "int a;", std::string_view early = "") {
  const std::string text = fmt::format(R"(# 1 "/torch/stub.h"
struct _object; using PyObject = _object; namespace pybind11 {{ class handle; }}
struct Tensor {{ PyObject* load_pyobj(); friend class pybind11::handle; }}; inline int later();
# 1 "k.cu"
{}
# 1 "/python/Python.h"
extern "C" {{ struct _object {{ long ob_refcnt; }}; typedef struct _ts {{ {} }} PyThreadState;
enum {{ FRAME_DONE = 1 }}; typedef int (*getter)(void*); }}
# 1 "/torch/pybind11/pybind11.h"
namespace pybind11 {{ class handle {{ PyThreadState s; }}; }}
# 1 "/torch/python.h"
namespace py = pybind11;
{}
# 2 "k.cu"
{}
)",
                                       early, layout, torch, project);
  return examine_preprocessed(text, {"/python", {"/torch"}, {}});
}

TEST(PythonEvidence, CodeThatLeavesPythonAloneHasOneDigest) {
  constexpr std::string_view kernel = "float f(Tensor t, float py) { return py + R\"(} PyObject)\"[1'0]; }";
  constexpr std::string_view helper = "inline int size() { return sizeof(PyThreadState); }";
  const Evidence one = evidence_for(kernel, helper);
  EXPECT_EQ(one.why_not, "");
  EXPECT_EQ(one.digest, evidence_for(kernel, helper, "int a, b;").digest);
  EXPECT_NE(evidence_for("int version = 0x30B;").digest, evidence_for("int version = 0x30C;").digest);
}

TEST(PythonEvidence, NeitherTorchsFolderNorARepeatedNameCounts) {
  const auto digest = [](const std::string& folder, std::string_view more) {
    const std::string text =
        fmt::format("# 1 \"{}/a.h\"\n", folder) +
        fmt::format(R"x(struct A; using B = A; {0} auto s = "{1}/a.h" "f(\"{1}/a.h\", 3)";)x", more, folder);
    return examine_preprocessed(text, {"/python", {folder}, {folder}}).digest;
  };
  EXPECT_EQ(digest("/one", ""), digest("/two", "struct A; using B = A;"));
  EXPECT_NE(digest("/one", ""), digest("/one", "struct C;"));
}

TEST(PythonEvidence, EveryRouteToPythonIsAnObjection) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"int n = sizeof(PyThreadState);", ""},
      {"int n = sizeof(struct _ts);", ""},
      {"int n = FRAME_DONE;", ""},
      {"getter g;", ""},
      {"py::handle h;", ""},
      {"using namespace py;", ""},
      {"long n(Tensor t) { return sizeof(*t.load_pyobj()); }", ""},
      {"int n = outer();",
       "inline int inner() { return sizeof(PyThreadState); } inline int outer() { return inner(); }"},
      {"int n = sizeof(Alias);", "typedef struct { PyThreadState s; } Alias;"},
      {"int n = ns::size;", "namespace ns { constexpr int size = sizeof(PyThreadState); }"},
      {"int n = Box<int>::n;",
       "template <class T> struct Box { static const int n = sizeof(PyThreadState); };"},
      {"", "inline int operator+(Tensor, int) { return sizeof(PyThreadState); }"},
      {"", "template <> struct Traits<int> { PyThreadState s; };"},
      {"", "inline int later() { return sizeof(PyThreadState); }"},
      {"int broken() {", ""}};
  for (const auto& [project, torch] : cases)
    EXPECT_EQ(evidence_for(project, torch).digest, "") << project << torch;
  for (const char* early :
       {"struct _ts; using Mine = _ts;", "typedef struct _ts Mine;", "struct Mine { struct _ts* p; };"})
    EXPECT_EQ(evidence_for("int n = sizeof(Mine);", "", "int a;", early).digest, "") << early;
  EXPECT_EQ(evidence_for("#pragma pack(WIDTH)\n").digest, "");
  EXPECT_NE(evidence_for("#pragma pack(push, 4)\n").digest, "");
  const auto in_a_packages_header = [](int minor) {
    return evidence_for(fmt::format("# 1 \"/python/lib/lib.h\"\nstatic int r = reg({});", minor)).digest;
  };
  EXPECT_NE(in_a_packages_header(11), in_a_packages_header(12));
}

}  // namespace
}  // namespace gpuwheel::compile
