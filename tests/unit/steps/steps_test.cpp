#include <gtest/gtest.h>

#include "base/error.h"
#include "fake_runner.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "steps/cmake.h"
#include "steps/commands.h"
#include "steps/fingerprint.h"
#include "steps/outside.h"
#include "steps/variables.h"

namespace gpuwheel::steps {
namespace {

resolve::Recipe library_recipe() {
  return {.cell = {.kind = LibraryCell{"Debug"}},
          .settings = {.before = {{"generate", "a b"}}},
          .library = plan::Library{.cmake = {{"CMAKE_INSTALL_LIBDIR", "lib64"}}, .archive = "blas.zip"}};
}

TEST(Cmake, ConfiguresAfterTheBeforeCommandsWithTheCellsSettings) {
  const TemporaryFolder folder;
  const WorkFolder work{folder.path()};
  write_file(work.cmake_tree() / "build.ninja", "");
  FakeRunner runner;
  run_cmake(library_recipe(), Variables(), work.source(), work, runner);
  ASSERT_EQ(runner.commands.size(), 3U);
  EXPECT_EQ(runner.commands[0].argv, (Strings{"generate", "a b"}));
  EXPECT_EQ(runner.commands[0].folder, work.source());
  EXPECT_TRUE(includes(runner.commands[1].argv, "-DCMAKE_BUILD_TYPE=Debug"));
  EXPECT_TRUE(includes(runner.commands[1].argv, "-DCMAKE_INSTALL_LIBDIR=lib64"));
  EXPECT_EQ(runner.activities.back(), "compiling");
}

TEST(Cmake, PacksWhatWasInstalledAndRefusesNothingAtAll) {
  const TemporaryFolder folder;
  const WorkFolder work{folder.path()};
  Variables variables;
  variables.set("DESTDIR", "/elsewhere");
  FakeRunner runner;
  EXPECT_THROW(pack_library(*library_recipe().library, variables, work, folder.path(), runner), Error);
  runner.effect = [&](const std::string& /*activity*/, const Command& command) {
    if (!command.variables->find("DESTDIR")) write_file(work.installed() / "lib" / "blas.a", "code");
  };
  EXPECT_TRUE(is_file(pack_library(*library_recipe().library, variables, work, folder.path(), runner)));
}

TEST(Commands, AFailedTestIsAFinding) {
  FakeRunner runner;
  runner.effect = [](const std::string& /*activity*/, const Command& /*command*/) {
    throw Error("it failed");
  };
  run_test_command(
      {.test = {"pytest", "{project}/tests", "{unpacked}"}}, {"here", "there"},
      [](const Strings& argv) { return Command{argv}; }, runner);
  EXPECT_EQ(runner.commands.at(0).argv, (Strings{"pytest", "here/tests", "there"}));
  EXPECT_EQ(runner.findings.at(0).id.name(), "test-failed");
}

TEST(Outside, AChangedHeaderEndsUpToDate) {
  const TemporaryFolder folder;
  const WorkFolder work{folder.path() / "work"};
  const Path header = folder.path() / "outside.h";
  const Path digests = folder.path() / "digests";
  write_file(header, "1");
  write_file(work.reads() / "a.files", header.string() + "\n");
  FakeRunner runner;
  const OutsideFiles outside = find_outside_files({Variables(), INT64_MAX, true}, work, digests, runner);
  EXPECT_TRUE(outside.are_unchanged(digests));
  write_file(header, "22");
  EXPECT_FALSE(outside.are_unchanged(digests));
}

TEST(Outside, BinariesThatTheLauncherNeverSawAreNeverUpToDate) {
  const TemporaryFolder folder;
  FakeRunner runner;
  const Path digests = folder.path() / "digests";
  EXPECT_FALSE(
      find_outside_files({Variables(), 0, true}, {folder.path()}, digests, runner).are_unchanged(digests));
  EXPECT_EQ(runner.lines.size(), 1U);
}

TEST(Fingerprint, OnlyThePythonIsLeftOutOfWhatSiblingsShare) {
  const Project project;
  resolve::Recipe recipe{.python =
                             environment::Python{.full_version = "3.11.9", .torch = environment::Torch{}}};
  const Fingerprint first = take_fingerprint(project, recipe, {});
  recipe.python->full_version = "3.12.1";
  const Fingerprint second = take_fingerprint(project, recipe, {});
  EXPECT_EQ(second.without_python, first.without_python);
  EXPECT_NE(second.whole, first.whole);
  EXPECT_NE(take_fingerprint(project, recipe, {.wheel_hashes = {"a"}}).without_python, first.without_python);
  EXPECT_EQ(take_fingerprint(project, recipe, {.date = "20270101"}).whole, second.whole);
  recipe.cell.target.cpu = "aarch64";
  EXPECT_NE(take_fingerprint(project, recipe, {}).without_python, first.without_python);
}

TEST(CellVariables, TheLogShowsNoSecret) {
  Variables after;
  after.set("HF_TOKEN", "abc");
  after.set("UV_INDEX", "https://name:p@ss@host/a@b");
  EXPECT_EQ(changed_variables(Variables(), after),
            (Strings{"HF_TOKEN=***", "UV_INDEX=https://***@host/a@b"}));
}

TEST(CellVariables, OnlyThoseThatCanChangeTheWheelCount) {
  Variables variables;
  for (const char* name : {"CXXFLAGS", "HF_TOKEN", "MAX_JOBS", "MY_SWITCH", "SWITCH", "TERM"})
    variables.set(name, "1");
  const Project project{.build_scripts =
                            "os.getenv('MY_SWITCH'); os.getenv('MAX_JOBS'); os.getenv('HF_TOKEN')"};
  const CellVariables chosen =
      choose_variables(variables, project, {.env = {{"GH_TOKEN", "given"}, {"FAST", "1"}}});
  EXPECT_EQ(chosen.influential, (Strings{"CXXFLAGS=1", "MY_SWITCH=1"}));
  EXPECT_EQ(chosen.notes.size(), 1U);
  EXPECT_EQ(chosen.test.get("GH_TOKEN"), "given");
  EXPECT_FALSE(chosen.test.find("FAST") || chosen.test.find("HF_TOKEN"));
}

}  // namespace
}  // namespace gpuwheel::steps
