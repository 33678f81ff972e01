#include "workflow/farm.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "io/staged.h"
#include "plan/scene.h"

namespace gpuwheel::workflow {
namespace {

using namespace std::chrono_literals;

// Runs a farm's plan job again and again, and publishes what the test says was built.
struct FarmScene {
  std::string toml = "[matrix]\nos = 'linux'\npython = '3.12 3.13'\ntorch = '2.11'\nbackend = 'cu130'\n";
  std::vector<plan::ProjectPlan> projects;
  History history;
  FarmLimits limits{.most_jobs = 250, .now = Time(1000h)};
  int cells_per_run = 500;

  void add(const std::string& name, const Strings& needs = {}) {
    const plan::Project project{.name = name};
    const plan::Config config = plan::parse_config(parse_toml(toml, "gpuwheel.toml"), "gpuwheel.toml");
    projects.push_back({.name = name,
                        .release = {"1.0"},
                        .plan = plan::expand({project, config, {}, plan::neutral_machine()}),
                        .needs = needs,
                        .position = projects.size()});
  }

  FarmRun run() {
    const plan::CiSettings ci{.runners = {{Os::linux, {"l"}}, {Os::windows, {"w"}}},
                              .cells_per_run = cells_per_run};
    return schedule_farm(projects, ci, limits, history);
  }

  void publish(const FarmJob& job) {
    for (const plan::JobProject& entry : job.projects) {
      plan::ProjectPlan& project = projects.at(entry.position);
      const auto is_built = [&](const plan::PlannedCell& planned) {
        return includes(entry.cells, planned.cell.id());
      };
      for (const plan::PlannedCell& planned : project.plan.cells)
        if (is_built(planned)) project.published.push_back({planned.cell, project.name + ".whl"});
      std::erase_if(project.plan.cells, is_built);
    }
  }
};

// `a b | c` for two jobs.
std::string projects_by_job(const FarmRun& run) {
  Strings jobs;
  for (const FarmJob& job : run.jobs) {
    Strings names;
    for (const plan::JobProject& project : job.projects)
      if (!project.cells.empty()) names.push_back(project.name);
    jobs.push_back(join(names, " "));
  }
  return join(jobs, " | ");
}

TEST(WorkflowFarm, QuickProjectsShareAJobAndASlowOneHasItsOwn) {
  FarmScene farm;
  for (const char* name : {"a", "slow", "b", "flash-attn", "c"}) farm.add(name);
  farm.history.times = {{"a/linux", 5min}, {"slow/windows", 4h}, {"b/linux", 10min}};
  const FarmRun run = farm.run();
  EXPECT_EQ(projects_by_job(run), "a b c | slow | flash-attn");
  EXPECT_EQ(run.jobs[0].estimate, 45min);
  EXPECT_EQ(run.jobs[1].job.name, "slow-linux-torch2.11.0-cu130");
}

TEST(WorkflowFarm, AProjectIsBuiltOnceTheWheelThatItNeedsIsPublished) {
  FarmScene farm;
  farm.add("user", {"base"});
  farm.add("base");
  const FarmRun first = farm.run();
  EXPECT_EQ(projects_by_job(first), "base");
  EXPECT_EQ(first.postponed.at(0).reason, "waits for the wheel of base");
  farm.publish(first.jobs.at(0));
  const FarmRun second = farm.run();
  EXPECT_EQ(projects_by_job(second), "user");
  EXPECT_EQ(second.jobs.at(0).projects.at(1).needed.size(), 2U);
}

TEST(WorkflowFarm, AProjectThatNoRunCanBuildIsAnErrorAndStopsNoOther) {
  FarmScene farm;
  farm.add("a", {"b"});
  farm.add("b", {"a"});
  farm.add("unnumbered");
  farm.projects.back().release = {};
  farm.projects.push_back({.name = "gone", .failure = Error("cannot fetch it")});
  farm.add("user", {"gone"});
  farm.add("fine");
  const FarmRun run = farm.run();
  EXPECT_EQ(projects_by_job(run), "fine");
  EXPECT_EQ(std::ranges::count(run.notes, Severity::error, &Finding::severity), 4);
}

TEST(WorkflowFarm, AFailingProjectComesLastAndWaitsLongerEachTime) {
  FarmScene farm;
  farm.cells_per_run = 2;
  farm.add("broken");
  farm.add("fine");
  EXPECT_EQ(projects_by_job(farm.run()), "broken");
  const FarmRun second = farm.run();
  EXPECT_EQ(projects_by_job(second), "fine");
  farm.publish(second.jobs.at(0));
  std::vector<int> tried;
  for (int hour = 0; hour < 48; ++hour, farm.limits.now += 1h)
    if (!farm.run().jobs.empty()) tried.push_back(hour);
  EXPECT_EQ(tried, (std::vector{0, 6, 18, 42}));
  EXPECT_EQ(farm.history.attempts.size(), 1U);
  farm.projects[0].release.version = "1.1";
  EXPECT_EQ(projects_by_job(farm.run()), "broken");
}

TEST(WorkflowFarm, UnderAnyLimitsTheRunsBuildEachCellOnceAndInOrder) {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    FarmScene farm{.toml = "[matrix]\npython = '3.12 3.13 3.14t'\ntorch = '2.10 2.11'\nbackend = 'cu130'\n"};
    farm.limits.most_jobs = 1 + random() % 9;
    farm.cells_per_run = static_cast<int>(1 + random() % 40);
    for (unsigned number = 0; number < 5; ++number) {
      farm.add(fmt::format("p{}", number),
               number % 2 == 1 ? Strings{fmt::format("p{}", random() % number)} : Strings{});
      farm.history.times[farm.projects.back().name + "/linux"] = std::chrono::minutes(random() % 300);
    }
    std::set<std::string> built;
    for (FarmRun run = farm.run(); !run.jobs.empty(); run = farm.run(), farm.limits.now += 24h) {
      const std::set<std::string> before = built;
      for (const FarmJob& job : run.jobs) {
        EXPECT_TRUE(job.estimate <= 220min || !contains(projects_by_job({{job}}), " "));
        for (const std::string& cell : job.job.cells) {
          EXPECT_TRUE(built.insert(cell).second) << cell;
          for (const std::string& needed : farm.projects.at(cell[1] - '0').needs)
            EXPECT_TRUE(before.contains(needed + cell.substr(2))) << cell;
        }
        farm.publish(job);
      }
      EXPECT_LE(run.jobs.size(), farm.limits.most_jobs);
      EXPECT_LE(built.size() - before.size(), farm.cells_per_run);
    }
    EXPECT_EQ(built.size(), 5U * 12) << "round " << round;
  }
}

TEST(WorkflowFarm, TheHistoryLearnsEachProjectsShareOfAJob) {
  const auto cell = [](const char* project, const char* status, int seconds) {
    return Value::table(
        {{"project", project}, {"id", "linux-cp312"}, {"status", status}, {"seconds", seconds}});
  };
  Value cells = Value::array().push(cell("a", "built", 100)).push(cell("a", "built", 100));
  cells.push(cell("b", "failed", 100)).push(cell("c", "partial", 100)).push(cell("d", "up-to-date", 0));
  History history{.times = {{"b/linux", 1h}, {"c/linux", 1h}},
                  .attempts = {{"c/linux", {3, Time(5h), "1.0", "job"}}}};
  history.learn({{"job", Value::table({{"cells", cells}, {"seconds", 200}})}});

  const TemporaryFolder folder;
  history.save(folder.path() / "history.json");
  const History loaded = History::load(folder.path() / "history.json");
  EXPECT_EQ(loaded.times,
            (std::map<std::string, Seconds>{{"a/linux", 100s}, {"b/linux", 1h}, {"c/linux", 2h}}));
  EXPECT_EQ(loaded.attempts.at("c/linux").next_try(), Time(5h));
  write_file(folder.path() / "history.json", R"({"format": 1, "ti)");
  EXPECT_TRUE(History::load(folder.path() / "history.json").times.empty());
}

}  // namespace
}  // namespace gpuwheel::workflow
