#include <gtest/gtest.h>

#include "compile/invocation.h"
#include "compile/mentions.h"
#include "compile/wrapper_script.h"

namespace gpuwheel::compile {
namespace {

TestedHeaders tested_in(std::string_view source) {
  return find_headers_tested_by_macros(find_mentions(source).directives);
}

TEST(HasInclude, FollowsNamesAndTestersThroughMacros) {
  EXPECT_EQ(tested_in("#define A \"a.h\"\n#define B A\n#if __has_include(B)\n").quoted, Strings{"a.h"});
  EXPECT_EQ(tested_in("#define H(x) __has_include(x)\n#define G(y) H(y)\n#if G(<b/c.h>)\n").angled,
            Strings{"b/c.h"});
  EXPECT_EQ(tested_in("#if defined(__has_include) || defined __has_include\n").angled, Strings());
}

TEST(HasInclude, GivesUpOnAComputedName) {
  EXPECT_THROW(tested_in("#define S(x) #x\n#if __has_include(S(a.h))\n"), Uncacheable);
  EXPECT_THROW(tested_in("#define H(x) __has_include(<x/a.h>)\n"), Uncacheable);
  EXPECT_THROW(tested_in("#define DIR b\n#define N <DIR/a.h>\n#if __has_include(N)\n"), Uncacheable);
}

TEST(WrapperScript, IsUnderstoodOnlyIfItDoesNothingButForward) {
  EXPECT_EQ(forwarded_command("#!/bin/sh\n# A remark.\nexec gcc -m64 \"$@\" -w\n", {"-c", "a b.c"}),
            (Strings{"gcc", "-m64", "-c", "a b.c", "-w"}));
  for (const char* line :
       {"gcc $FLAGS \"$@\"", "X=1 gcc \"$@\"", "cd /\ngcc \"$@\"", "gcc \"$@\" > log", "gcc $*"})
    EXPECT_EQ(forwarded_command(std::string("#!/bin/sh\n") + line, {}), std::nullopt) << line;
  EXPECT_EQ(forwarded_command("#!/usr/bin/perl\nexec gcc \"$@\"", {}), std::nullopt);
}

TEST(PathMap, TakesTheLongestFolderThatFits) {
  const PathMap map{.rules = {{"/work", "."}, {"/work/venv/", ""}}};
  EXPECT_EQ(map.apply("/work/k.cu"), "./k.cu");
  EXPECT_EQ(map.apply("/work/venv/torch/a.h"), "torch/a.h");
  EXPECT_EQ(map.apply("/usr/a.h"), "/usr/a.h");
}

}  // namespace
}  // namespace gpuwheel::compile
