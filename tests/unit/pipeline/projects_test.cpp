#include <gtest/gtest.h>

#include "base/error.h"
#include "pipeline/order.h"
#include "pipeline/results.h"

namespace gpuwheel::pipeline {
namespace {

Cell cell_of(const std::string& project, const char* python, const std::string& torch = "2.11.0") {
  return {.project = project,
          .backend = *Backend::parse("cu130"),
          .kind = WheelCell{*PythonVersion::parse(python), TorchVersion(torch)}};
}

TEST(Order, AProjectFollowsThoseItNeedsAndOtherwiseKeepsItsPlace) {
  EXPECT_EQ(in_build_order({"app", "other", "mid", "base"}, {{"app", {"mid"}}, {"mid", {"base", "absent"}}}),
            (Strings{"other", "base", "mid", "app"}));
}

TEST(Order, ACycleIsNamedWithoutTheProjectsThatOnlyLeadToIt) {
  try {
    in_build_order({"app", "a", "b"}, {{"app", {"a"}}, {"a", {"b"}}, {"b", {"a"}}});
    FAIL() << "the cycle was accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.cause(), "a needs b needs a");
    EXPECT_EQ(error.exit_status(), 2);
  }
}

TEST(Order, ACellNeedsTheCellOfTheSameId) {
  const std::vector<QueuedCell> queued =
      queued_cells({cell_of("base", "3.11"), cell_of("base", "3.12"), cell_of("base", "3.13t"),
                    cell_of("base", "3.12", "2.12.0"), cell_of("app", "3.12"), cell_of("app", "3.14")},
                   {{"app", {"base"}}});
  EXPECT_EQ(queued[4].needs, std::vector<std::size_t>{1});
  EXPECT_TRUE(queued[5].needs.empty());
  EXPECT_EQ(queued[0].sibling_group, queued[1].sibling_group);
  EXPECT_NE(queued[1].sibling_group, queued[2].sibling_group);
  EXPECT_NE(queued[1].sibling_group, queued[3].sibling_group);
  EXPECT_EQ(queued[1].folder_group, queued[3].folder_group);
  EXPECT_NE(queued[1].folder_group, queued[4].folder_group);
}

Results farm_of(int projects, int cells) {
  Results results;
  for (int project = 0; project < projects; ++project) {
    const std::string& name = results.projects.emplace_back(fmt::format("project-{}", project));
    for (int cell = 0; cell < cells; ++cell)
      results.cells.push_back({cell_of(name, "3.12", fmt::format("2.{}.0", cell)), Status::built});
  }
  return results;
}

TEST(Summary, ShowsProjectsAgainstCellsAndThenTheFailures) {
  Results results = farm_of(2, 2);
  results.cells.pop_back();
  results.cells[1].status = Status::failed;
  results.cells[1].findings = {{"no-device-code", Severity::error, "", ""}};
  EXPECT_EQ(describe(results),
            "Cell                          project-0  project-1\n"
            "linux-cp312-torch2.0.0-cu130  built      built\n"
            "linux-cp312-torch2.1.0-cu130  failed     -\n"
            "\n"
            "Failed     Cell                          Finding         Log\n"
            "project-0  linux-cp312-torch2.1.0-cu130  no-device-code\n");
}

TEST(Summary, TurnsOrCountsWhatWouldBeTooWide) {
  EXPECT_EQ(split_lines(describe(farm_of(20, 1))).at(1), "project-0   built");
  EXPECT_EQ(split_lines(describe(farm_of(20, 139))).at(1),
            "project-0   139    -           -        -       -");
}

}  // namespace
}  // namespace gpuwheel::pipeline
