#include "toolchain/vcvars.h"

#include <gtest/gtest.h>

namespace gpuwheel::toolchain {
namespace {

TEST(Vcvars, LeavingAPromptKeepsTheUsersOwnFolders) {
  Variables shell(Os::windows);
  shell.set("VSINSTALLDIR", R"(C:\VS\)");
  shell.set("WindowsSdkDir", R"(C:\Kits\10\)");
  shell.set("VCToolsVersion", "14.39.33519");
  shell.set("VSCMD_ARG_TGT_ARCH", "x86");
  shell.set("Path", R"(c:\vs\VC\bin;C:\VSCode;C:\Kits\10\bin;C:\git)");
  shell.set("LIB", R"(C:\VS\VC\lib\x86)");
  shell.set("VCPKG_ROOT", "mine");
  leave_developer_shell(shell);
  using Entries = std::vector<std::pair<std::string, std::string>>;
  EXPECT_EQ(shell.entries(), (Entries{{"PATH", R"(C:\VSCode;C:\git)"}, {"VCPKG_ROOT", "mine"}}));
}

TEST(Vcvars, WhatTheScriptAddedGoesBeforeAnyShellsOwn) {
  Variables before(Os::windows);
  before.set("PATH", "system");
  before.set("SECRET", "kept out");
  Variables after = before;
  after.set("Path", "cl;sdk;system");
  after.set("VCToolsVersion", "14.44");
  const Value added = added_variables(before, after);
  EXPECT_TRUE(added["SECRET"].is_null());

  Variables shell(Os::windows);
  shell.set("PATH", "git;sdk");
  add_variables(parse_json(to_json(added), "test"), shell);
  EXPECT_EQ(shell.get("PATH"), "cl;sdk;git");
  EXPECT_EQ(shell.get("vctoolsversion"), "14.44");
}

}  // namespace
}  // namespace gpuwheel::toolchain
