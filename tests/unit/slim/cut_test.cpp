#include "slim/cut.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "slim/seldom_run.h"

namespace gpuwheel::slim {
namespace {

Origin origin_by_name(const std::string& file) {
  if (file == "Python.h") return Origin::python;
  return file == "library.h" ? Origin::library : Origin::project;
}

std::string text_of(std::string_view library, std::string_view project) {
  return fmt::format("# 1 \"library.h\"\n{}\n# 1 \"project.cpp\"\n{}\n", library, project);
}

Cut cut_text(std::string_view text, bool is_for_device = false) {
  return cut(text, {origin_by_name, [](const std::string& file) { return file; }, true,
                    is_for_device ? Target::device : Target::any_compiler});
}

// The file, line, column and depth of includes of each `word`, as a compiler would follow the markers.
Strings places_of(std::string_view word, std::string_view text) {
  Strings places;
  std::string file;
  std::int64_t number = 0;
  int depth = 0;
  for (const std::string& line : split_lines(text)) {
    if (const Strings parts = split(line, " "); line.starts_with("# ")) {
      number = parse_integer(parts[1]).value_or(0);
      file = parts[2];
      if (parts.size() > 3) depth += (parts[3] == "1" ? 1 : 0) - (parts[3] == "2" ? 1 : 0);
      continue;
    }
    for (std::size_t at = 0; (at = line.find(word, at)) != std::string::npos; ++at)
      places.push_back(fmt::format("{}:{}:{} at depth {}", file, number, at, depth));
    ++number;
  }
  return places;
}

// In each case, every `KEPT` must stay in the text and every `GONE` must leave it.
void expect_cut(std::string_view library, std::string_view project, bool is_for_device = false) {
  const std::string text = text_of(library, project);
  const std::string result = cut_text(text, is_for_device).text;
  const auto count = [](const std::string& in) { return in.size() - replace_all(in, "KEPT", "").size(); };
  EXPECT_EQ(count(result), count(text)) << text << "\nbecame\n" << result;
  EXPECT_FALSE(contains(result, "GONE")) << text << "\nbecame\n" << result;
  EXPECT_EQ(places_of("KEPT", result), places_of("KEPT", text)) << text << "\nbecame\n" << result;
}

TEST(SlimCut, AHeaderOfWhichNothingStaysLosesItsMarkersAndTheOthersStillNest) {
  const std::string_view text = R"(# 1 "project.cpp"
namespace a { int first; }
# 1 "library.h" 1
# 1 "library.h" 1 3
namespace a { inline int unused(); }
# 2 "library.h" 2
# 1 "library.h" 1
namespace a { namespace b { inline int used(); } }
# 3 "library.h" 2
# 3 "project.cpp" 2
int n = a::b::used();
)";
  EXPECT_EQ(cut_text(text).text, R"(# 1 "project.cpp"
namespace a { int first; }
# 1 "library.h" 1
# 2 "library.h"
# 1 "library.h" 1
namespace a { namespace b { inline int used(); } }
# 3 "library.h" 2
# 3 "project.cpp" 2
int n = a::b::used();
)");
}

TEST(SlimCut, KeptCodeStaysInItsPlaceAmongRandomMarkers) {
  std::mt19937 dice(18);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    std::string text = "# 1 \"project.cpp\"\nint first;\n# 1 \"library.h\" 1\n";
    int depth = 1;
    for (int step = 0; step < 30; ++step) {
      const auto line = 1 + dice() % 50;
      const Strings choices{"\n",
                            "namespace a { inline int GONE(); }\n",
                            "namespace a { inline int GONE(); int KEPT; }\n",
                            "#pragma pack(1)\n",
                            fmt::format("# {} \"library.h\" 3\n", line),
                            "# 1 \"library.h\" 1\n",
                            fmt::format("# {} \"library.h\" 2\n", line)};
      const std::size_t choice = dice() % (choices.size() - (depth > 1 ? 0 : 1));
      depth += (choice == 5 ? 1 : 0) - (choice == 6 ? 1 : 0);
      text += choices[choice];
    }
    const std::string result = cut_text(text).text;
    EXPECT_EQ(places_of("KEPT", result), places_of("KEPT", text)) << text << "\nbecame\n" << result;
  }
}

TEST(SlimCut, KeepsWhatIsNamedWithAllItsOverloads) {
  expect_cut(
      "inline int f(int) { return 'KEPT'; } inline int f(double) { return 'KEPT'; } inline int GONE() { "
      "return f(1); }",
      "int n = f(1);");
  expect_cut(
      "namespace a { inline int f() { return 'KEPT'; } } namespace b { inline int f() { return 'GONE'; } }",
      "int n = a::f();");
  expect_cut(
      "namespace a { inline int f() { return 'KEPT'; } } namespace b { using namespace a; } namespace c = b;",
      "int n = c::f();");
  expect_cut("namespace a { inline namespace v1 { enum E { KEPT, one }; enum F { GONE }; } }",
             "int f() { using namespace a; return one; }");
  expect_cut("namespace a { namespace b { inline int f() { return 'KEPT'; } } }",
             "int g() { namespace c = a::b; return c::f(); }");
}

TEST(SlimCut, AnAttributesNameIsNoUseButItsArgumentsAre) {
  expect_cut("int aligned(int GONE); constexpr int KEPT = 8;", "__attribute__((aligned(KEPT))) int n;");
}

TEST(SlimCut, AMemberHidesTheFunctionsOutsideItsClassUnlessAUsingBringsThemBack) {
  expect_cut("inline int f(int GONE); struct S { int f(int KEPT); int g() { return f(1); } };",
             "int n = S().g();");
  expect_cut(
      "namespace a { inline int f(int KEPT); } struct S { int f(); int g() { using a::f; return f(1); } };",
      "int n = S().g();");
  expect_cut(
      "namespace a { struct T {}; inline int f(T KEPT); } struct S { friend int f(S); int g() { return "
      "f(a::T()); } };",
      "int n = S().g();");
}

TEST(SlimCut, SeldomRunBodiesGiveWayToAMarkUnlessTheProjectNamesTheirFile) {
  const auto cut_with = [](std::string_view project) {
    const std::string text = fmt::format(
        "# 1 \"seldom.h\"\nstruct V {{ V() {{ 'BODY'; }} constexpr int c() {{ return 'CONSTANT'; }} auto a() "
        "{{ return 'DEDUCED'; }} }};"
        "template <class T> struct Box {{ int get() {{ return 'EXTERN'; }} }}; extern template struct "
        "Box<int>;\n{}",
        text_of("inline int f() { return V().c() + V().a() + Box<int>().get(); }", project));
    return cut(text, {.origin_of =
                          [](const std::string& file) {
                            return file == "seldom.h" ? Origin::library : origin_by_name(file);
                          },
                      .name_of = [](const std::string& file) { return file; },
                      .is_seldom_run = [](const std::string& file) { return file == "seldom.h"; }})
        .text;
  };
  const std::string guessed = cut_with("int n = f();");
  EXPECT_TRUE(contains(guessed, body_mark) && !contains(guessed, "BODY")) << guessed;
  EXPECT_TRUE(contains(guessed, "CONSTANT") && contains(guessed, "DEDUCED")) << guessed;
  EXPECT_TRUE(contains(guessed, "EXTERN")) << guessed;
  EXPECT_FALSE(contains(cut_with("V v;"), body_mark));
}

TEST(SlimCut, AUsingDeclarationGoesWithTheLastFunctionThatItNames) {
  const std::string text = text_of(
      "namespace a { struct S {}; struct T {}; S operator+(S&, int); S operator>>(S&, int); T operator>(T&, "
      "int); void f(S&); }"
      "namespace b { using a::operator+; using a::operator>>; using a::operator>; using a::f; }",
      "namespace b { a::T t; void f(int); void g() { f(1); } }");
  const std::string result = cut_text(text).text;
  EXPECT_TRUE(contains(result, "using a::operator>;")) << result;
  for (const char* gone : {"a::operator+", "a::operator>>", "a::f"})
    EXPECT_FALSE(contains(result, gone)) << result;
}

TEST(SlimCut, AFunctionThatNoCallCanChooseStaysWhereItHidesAnother) {
  const std::string outer = "struct S {}; int pick(const S&); namespace other { struct Never {}; }";
  for (const char* inner : {"namespace a { int pick(other::Never& GONE); ",
                            "namespace other { int pick(Never& GONE); } namespace a { using other::pick; "}) {
    const std::string result =
        cut_text(text_of(outer + inner + "inline int g() { return pick(S{}); } }", "int n = a::g();")).text;
    EXPECT_TRUE(contains(result, "void pick(struct gpuwheel_fits_no_call&") && !contains(result, "GONE"))
        << result;
  }
}

TEST(SlimCut, ADeclarationThatPythonExportsDoesNotKeepPython) {
  const std::string text =
      "# 1 \"Python.h\"\nstruct Object {}; extern \"C\" __declspec(dllexport) Object* PyInit__imp(void);\n"
      "# 1 \"project.cpp\"\nint n;\n";
  EXPECT_FALSE(cut_text(text).keeps_python);
}

TEST(SlimCut, KeepsWhatArgumentsFind) {
  expect_cut(
      "namespace a { struct S {}; inline int f(S) { return 'KEPT'; } }"
      "namespace b { struct T {}; inline int f(T) { return 'GONE'; } }"
      "template <class X> int g(X x) { return f(x); }",
      "int n = g(a::S());");
  expect_cut(
      "namespace a { struct S { int* p; }; inline int* begin(S s) { return s.p + 'KEPT'; } int* end(S KEPT); "
      "}",
      "void f(a::S s) { for (int i : s) {} }");
}

TEST(SlimCut, KeepsTheSpecialisationsAndOperatorsOfLivingClasses) {
  constexpr std::string_view classes =
      "struct A {}; struct B {}; using Int = int; template <class T> struct H {};";
  for (const std::string_view more :
       {"template <> struct H<A> { int KEPT; }; template <> struct H<B> { int GONE; };",
        "template <> struct H<Int> { int KEPT; }; template <class T> struct H<T*> { int KEPT; };",
        "template <class B> struct H<const B> { int KEPT; };", "template <> struct H<H<B>> { int GONE; };",
        "template <class> using V = int; template <> struct H<V<B>> { int KEPT; };",
        "struct C { using type = int; }; template <> struct H<C::type> { int KEPT; };",
        "using D = A; inline int operator+(D, int KEPT); inline int operator+(const B&, int GONE);",
        "template <class T> int operator-(T, int KEPT);"})
    expect_cut(std::string(classes) + std::string(more), "H<A> h;");
}

TEST(SlimCut, KeepsAnOverloadThatAConversionOrBracesCanReach) {
  constexpr std::string_view library =
      "struct From { From(int); }; struct Not { explicit Not(int); }; int f(long);";
  expect_cut(fmt::format("{} int f(From KEPT); int f(Not GONE);", library), "int n = f(1);");
  expect_cut(fmt::format("{} int f(Not KEPT);", library), "int n = f({});");
  expect_cut(fmt::format("{} int f(Not KEPT);", library), "auto n = &f;");
  constexpr std::string_view box =
      "template <class T> struct Box { Box(T); }; template <class T> int g(...);";
  expect_cut(fmt::format("{} template <class T> int g(Box<T> GONE);", box), "int n = g(1);");
  expect_cut(fmt::format("{} template <class T> int g(Box<T> KEPT);", box), "int n = g<int>(1);");
  expect_cut(fmt::format("{} template <class T> int g(T, Box<T> KEPT);", box), "int n = g(1, 2);");
  expect_cut("struct P { P(int); }; struct O {}; int operator<<(O, P KEPT);",
             "template <class T, class = decltype(O() << T())> int can(T);");
}

TEST(SlimCut, KeepsWhateverHasAnEffectOfItsOwn) {
  for (const std::string_view library : {"static R KEPT(1);",
                                         "enum class K { R }; static R KEPT(K::R);",
                                         "static int KEPT = T<int>::id;",
                                         "static int KEPT = ++n;",
                                         "static R KEPT(name);",
                                         "const R KEPT;",
                                         "static int KEPT = f();",
                                         "int KEPT = 1;",
                                         "inline const auto KEPT = [] { return 1; }();",
                                         "struct S { static inline int KEPT = f(); };",
                                         "int KEPT() { return 1; }",
                                         "template <> int t<int>() { return 'KEPT'; }",
                                         "template struct T<KEPT>;",
                                         "__attribute__((constructor)) static void KEPT() {}",
                                         "struct __declspec(dllexport) S { int KEPT() {} };",
                                         "asm(\"KEPT\");",
                                         "__extension__ __asm(\"KEPT\");",
                                         "struct { ~S(); } static KEPT;",
                                         "static R array_KEPT[2] = {1, 2};",
                                         "struct W { R r; }; static W KEPT;",
                                         "typedef R Alias; static Alias KEPT = 1;"})
    expect_cut(
        "struct R { R(int); }; template <class> struct T; template <class> int t();" + std::string(library),
        "");
  for (const std::string_view library :
       {"static const int GONE = 1;", "constexpr R GONE(1);", "extern R GONE;", "R GONE(R);",
        "static const char* const GONE[] = {\"a\"};", "struct C { int n; }; static C GONE = {1};",
        "int GONE(void (*)(int));", "inline char (&GONE(...))[2];", "static_assert(sizeof(GONE), \"\");"})
    expect_cut("struct R { R(int); };" + std::string(library), "");
}

TEST(SlimCut, KeepsTheMembersThatNeedNoName) {
  expect_cut(
      "struct B { virtual int v(); }; struct S : B { S(int KEPT); ~S() { 'KEPT'; } int v() { return 'KEPT'; }"
      "operator int() { return 'KEPT'; } int KEPT; int GONE() { return 1; } using GONE_type = int;"
      "int used(); int unused(); static int value_of(int KEPT); };"
      "inline int S::used() { return 'KEPT'; } inline int S::unused() { return 'GONE'; }",
      "int f(S s, int unused) { auto p = S::value_of; return s.used() + unused; }");
  expect_cut("template <class T> struct S { int KEPT(); }; template <class T> int S<T>::KEPT() {}",
             "template struct S<int>;");
  expect_cut(
      "constexpr int operator\"\"_a(unsigned long long KEPT); constexpr int operator\"\"_b(unsigned long "
      "long GONE);",
      "int n = 0x1f_a;");
}

TEST(SlimCut, PragmasOutlastCutCodeUnlessTheyBelongToIt) {
  expect_cut(
      "inline void GONE() {\n#pragma pack(push, KEPT)\n#pragma unroll GONE\nfor (;;); "
      "__pragma(warning(KEPT)) }\n"
      "#pragma nv_exec_check_disable GONE\ntemplate <class T> void f();\nconstexpr int KEPT = 2;",
      "void g() {\n#pragma unroll KEPT\nfor (;;); }");
}

TEST(SlimCut, AFunctionWithVectorVersionsStaysForTheCompilersBuiltIn) {
  expect_cut("#pragma omp declare simd KEPT\ndouble cos(double);\ndouble GONE(double);", "");
  expect_cut("__attribute__((__simd__(\"notinbranch\"))) extern double cos(double KEPT);", "");
}

TEST(SlimCut, APragmaOrAStringMayGoOnOverLines) {
  expect_cut("inline void GONE() {\n#pragma warning( \\\r\n  disable : KEPT)\r\n}", "");
  expect_cut("static_assert(1, \"GONE, \\\r\nover lines\"); int KEPT = 1;", "");
}

TEST(SlimCut, TheDeviceSeesOnlyTheHostCodeThatCanLeadToAKernel) {
  constexpr std::string_view plain =
      "__attribute__((global)) void k(int KEPT) {} void launch() { k<<<1, 1>>>('GONE'); }";
  expect_cut("", plain, true);
  constexpr std::string_view generic = "template <class T> __attribute__((global)) void k(T KEPT) {}";
  expect_cut("inline int size() { return 'GONE'; }\ntemplate <class F> void each(F f) { f('KEPT'); }",
             fmt::format("{} template <class T> struct L {{ L() {{ k<T><<<1, 1>>>('KEPT'); }} }};"
                         "void a() {{ L<int> KEPT; size(); }} void b() {{ a(); 'GONE'; }}"
                         "void c() {{ each([](auto x) {{ k<<<1, 1>>>(x); 'KEPT'; }}); }}",
                         generic),
             true);
  expect_cut(
      "",
      fmt::format(
          "{} template <class T> void operator+(A, T t) {{ k<<<1, 1>>>(t); }} void f() {{ A() + 'KEPT'; }}",
          generic),
      true);
  expect_cut("", "static __attribute__((device)) int v = 'KEPT'; void f() { copy(v, 'GONE'); }", true);
  expect_cut("", "static __attribute__((global)) void k(int KEPT) {} void f() { k<<<1, 1>>>('GONE'); }",
             true);
  expect_cut("", "template <class T> __attribute__((device)) T v; void f() { copy(v<int>, 'KEPT'); }", true);
}

TEST(SlimCut, TheDeviceKeepsHostCodeThatLaunchesWithoutANameOrRefusesAnArchitecture) {
  constexpr std::string_view kernel = "template <class T> __attribute__((global)) void k(T) {}";
  for (const std::string_view code :
       {"template <class T> void go() { k<T><<<1, 1>>>(); } Registry KEPT(Kind::Half, go<Half>);",
        "struct Op { template <class T> void operator()(T t) { k<<<1, 1>>>(t); } void run() { "
        "(*this)('KEPT'); } };"
        "void f() { Op().run(); }",
        "static_assert(800 >= 900, \"KEPT\");"})
    expect_cut("struct Half {};", std::string(kernel) + std::string(code), true);
}

TEST(SlimCut, TheKernelsAloneKeepOnlyTheNamesOfHostFunctionsThatTakeATensor) {
  const std::string text = text_of(
      "namespace at { struct TensorBase { int GONE; }; struct Tensor : TensorBase {}; using List = Tensor*; "
      "Tensor max(List GONE); enum Type {}; std::ostream& operator<<(std::ostream& GONE, Type); } namespace "
      "cute { struct Tensor { int KEPT; }; int size(Tensor KEPT); }",
      "struct Spec { at::Tensor values; }; struct Packed { Packed(Spec& GONE) {} Packed(int KEPT); };"
      "__attribute__((global)) void k(Packed, at::Type) { using at::max; max(1, 2); cute::size({}); }"
      "void launch(Spec GONE) {} void last() {}");
  const std::string result =
      cut(text, {origin_by_name, [](const std::string& file) { return file; }, true, Target::kernels}).text;
  EXPECT_FALSE(contains(result, "GONE")) << result;
  EXPECT_EQ(places_of("KEPT", result).size(), 3U) << result;
  EXPECT_TRUE(contains(result, "void max(struct") && contains(result, "Packed(struct")) << result;
}

TEST(SlimCut, KeepsAnOverloadThatAPointerOrAConversionTemplateCanReach) {
  expect_cut("struct Impl; using Handle = Impl*; int f(Handle KEPT); int f(...);", "int n = f(nullptr);");
  expect_cut("struct Schema {}; int g(const Schema& KEPT); int g(...);",
             "struct Json { template <class T> operator T() const; }; int n = g(Json());");
}

TEST(SlimCut, KeepsTheConceptOfACompoundRequirement) {
  expect_cut(
      "template <class T> concept Good = KEPT; template <class T> concept Unused = GONE; "
      "template <class T> concept Pointer = requires(T t) { { *t } -> Good; };",
      "static_assert(Pointer<int*>);");
}

TEST(SlimDigests, FollowOnlyTheKeptTokens) {
  const auto meaning = [](std::string_view library, std::string_view project) {
    return cut_text(text_of(library, project)).digests.meaning;
  };
  const std::string first = meaning("int f(); struct S { int n; };", "S s; int n = f() + +1;");
  EXPECT_EQ(
      first,
      meaning(
          "#pragma pack(push, 1)\nint g();\n#pragma pack(pop)\nint f();\n\nstruct S { int n; int more(); };",
          "\nS s;  int n = f() + +1;"));
  EXPECT_NE(first,
            meaning("int f();\n#pragma pack(push, 1)\nstruct S { int n; };", "S s; int n = f() + +1;"));
  EXPECT_NE(first, meaning("int f(); struct S { int n; };", "S s; int n = f() ++1;"));
  EXPECT_NE(first, meaning("inline namespace v { int f(); } struct S { int n; };", "S s; int n = f() + +1;"));
  EXPECT_NE(first, meaning("int f(); struct S { int n, m; };", "S s; int n = f() + +1;"));
  const auto loop = [&](std::string_view pragma) {
    return meaning("", fmt::format("void f() {{\n#pragma {}\nfor (;;); }}", pragma));
  };
  EXPECT_NE(loop("omp parallel for private(diagonal)"), loop("omp parallel for reduction(+: diagonal)"));
  EXPECT_EQ(loop("GCC diagnostic push"), loop("nv_diag_suppress 177"));
  const std::string stub = "struct O; using P = O;";
  EXPECT_EQ(meaning(stub, "P* p;"), meaning(stub + stub, "P* p;"));
  EXPECT_NE(meaning(stub + "namespace n { struct O; }", "using namespace n; P* p; n::O* o;"),
            meaning(stub + "namespace n {}", "using namespace n; P* p; n::O* o;"));
}

TEST(SlimDigests, PythonCountsOnlyWhereCodeCanLookInside) {
  const auto with_python = [](std::string_view project) {
    return cut_text(fmt::format(
        "# 1 \"library.h\"\nstruct _object; using PyObject = _object; struct Tensor {{ PyObject* p; }};\n"
        "# 1 \"Python.h\"\n#pragma comment(lib,\"python312.lib\")\n"
        "typedef struct _object PyObject; struct _object {{ long count; }};\n# 1 \"project.cpp\"\n{}",
        project));
  };
  EXPECT_FALSE(contains(with_python("Tensor t;").text, "python312"));
  EXPECT_FALSE(contains(with_python("Tensor t;").text, "count"));
  EXPECT_TRUE(contains(with_python("int n = sizeof(PyObject);").text, "python312"));
  EXPECT_TRUE(contains(with_python("int n = sizeof(PyObject);").text, "count"));
}

TEST(SlimCut, AnyTextIsCutOrDoubtedAndTheProjectStaysWhole) {
  const Strings words = split(
      "namespace a b T { } { } ( ) ( ) < > ; ; , :: = template struct class enum using typedef "
      "operator static inline extern \"C\" requires friend ~ * & [ ] : 1 int __attribute__ -> try",
      " ");
  std::mt19937 dice(7);  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): the same cases each time
  const auto soup = [&] {
    std::string text;
    std::string closers;
    for (std::size_t count = dice() % 30; count > 0; --count) {
      const std::string& word = words[dice() % words.size()];
      if (const std::size_t kind = std::string_view("{([").find(word); kind != std::string_view::npos)
        closers += "})]"[kind];
      if (!contains("})]", word)) {
        text += word + " ";
      } else if (!closers.empty()) {
        text += closers.back();
        closers.pop_back();
      }
    }
    return text + std::string(closers.rbegin(), closers.rend());
  };
  int followed = 0;
  for (int round = 0; round < 4000; ++round) {
    const std::string project = soup();
    const std::string text = text_of(soup(), project);
    try {
      cut_text(text, true);
      EXPECT_TRUE(cut_text(text).text.ends_with(project + "\n")) << text;
      ++followed;
    } catch (const Doubt&) {  // NOLINT(bugprone-empty-catch): a doubt is a right answer to nonsense
    }
  }
  EXPECT_GT(followed, 2000);
}

}  // namespace
}  // namespace gpuwheel::slim
