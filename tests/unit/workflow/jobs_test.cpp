#include "workflow/jobs.h"

#include <gtest/gtest.h>

#include <set>

#include "plan/scene.h"
#include "workflow/github.h"
#include "workflow/origin.h"
#include "workflow/summary.h"
#include "workflow/template.h"

namespace gpuwheel::workflow {
namespace {

constexpr const char* small_matrix = R"([matrix]
python = ["3.12", "3.13", "3.13t"]
torch = "2.11"
backend = ["cu130", "cpu"]
)";

Matrix matrix_from(const std::string& toml,
                   const plan::Project& project = {.name = "My_Ext", .version = "1.2"}) {
  return matrix_of(project, plan::parse_config(parse_toml(toml, "gpuwheel.toml"), "gpuwheel.toml"));
}

// What `gpuwheel build` plans on a runner that has a GPU and a torch of its own.
Strings cells_on_runner(const Job& job, const std::string& toml) {
  plan::Scene scene{
      .toml = toml, .gpus = {{{"", {.sm = 86}}}}, .active = plan::python_with("2.10.0", "cu126")};
  const std::map<std::string, Strings*> options{{"--os", &scene.options.os},
                                                {"--python", &scene.options.python},
                                                {"--torch", &scene.options.torch},
                                                {"--backend", &scene.options.backend},
                                                {"--only", &scene.options.only}};
  for (std::size_t i = 0; i < job.options.size(); i += 2)
    options.at(job.options[i])->push_back(job.options[i + 1]);
  return split(scene.ids(), " ");
}

TEST(WorkflowJobs, CellsThatShareObjectsShareAJob) {
  const Jobs jobs = share_out(matrix_from(small_matrix), {}, 250);
  ASSERT_EQ(jobs.builds.size(), 8U);
  EXPECT_EQ(jobs.builds[0].name, "windows-torch2.11.0-cu130");
  EXPECT_EQ(jobs.builds[0].runner, Strings{"windows-2022"});
  EXPECT_EQ(jobs.builds[0].cells,
            (Strings{"windows-cp312-torch2.11.0-cu130", "windows-cp313-torch2.11.0-cu130"}));
  EXPECT_TRUE(jobs.shards.empty());
}

TEST(WorkflowJobs, UnderAnyLimitEachCellIsBuiltOnceWhateverTheRunnerHas) {
  for (const std::string toml :
       {"", "[matrix]\ntorch = '2.7 2.11'",
        "[matrix]\nbackend = 'cu126 cu130'\nconfig = 'Release Debug'\n[library]",
        "[matrix]\npython = '3.11 3.12'\ntorch = '2.6 2.7'\nbackend = 'cu118 rocm6.2 cpu'\n"
        "exclude = [{ os = 'windows', backend = 'cu118' }]\n"
        "include = [{ os = 'windows', torch = '2.7', backend = 'cu118' }, { python = '3.14', torch = '2.11', "
        "backend = 'cu130' }]"}) {
    const Matrix matrix = matrix_from(toml);
    std::multiset<std::string> planned;
    for (const plan::PlannedCell& cell : matrix.plan.cells) planned.insert(cell.cell.id());
    for (const std::size_t limit : {2, 3, 5, 250}) {
      const Jobs jobs = share_out(matrix, {}, limit);
      std::multiset<std::string> built;
      for (const Job& job : jobs.builds)
        for (const std::string& id : cells_on_runner(job, toml)) built.insert(id);
      EXPECT_LE(jobs.builds.size(), limit);
      EXPECT_EQ(built, planned) << toml << "\nlimit " << limit;
    }
  }
}

TEST(WorkflowJobs, ShardsAreForGpuCellsAndYieldToTheLimit) {
  const Matrix matrix = matrix_from(std::string(small_matrix) + "[ci]\nshards = 4");
  const Jobs jobs = share_out(matrix, {}, 250);
  ASSERT_EQ(jobs.shards.size(), 16U);
  EXPECT_EQ(jobs.shards[1].name, "windows-torch2.11.0-cu130.shard2");
  EXPECT_TRUE(
      join(jobs.shards[1].options, " ").ends_with("--only windows-cp312-torch2.11.0-cu130 --shard 2/4"));
  EXPECT_EQ(share_out(matrix, {}, 18).shards.size(), 8U);
  EXPECT_EQ(share_out(matrix, {}, 12).shards.size(), 0U);
  EXPECT_EQ(matrix_from("", {.name = "flash_attn"}).ci.shards, 8);
}

// The cells that are skipped when `file` was published from the same code.
Strings skipped_for(Matrix matrix, const std::string& file, const std::string& tag = "") {
  matrix.code = "some code";
  return share_out(matrix,
                   {{plan::PublishedFile{file}}, tag, {{file, share_out(matrix, {}, 250).built_from}}}, 250)
      .published;
}

TEST(WorkflowJobs, OnlyTheSameVersionLabelAndTagsCountAsPublished) {
  const auto skipped = [](const std::string& file, const std::string& version = "1.2",
                          const std::string& tag = "") {
    return join(skipped_for(matrix_from(small_matrix, {.name = "My.Ext", .version = version}), file, tag),
                " ");
  };
  const std::string wheel = "my_ext-1.2.0+cu130torch2.11-cp312-cp312-win_amd64.whl";
  EXPECT_EQ(skipped(wheel), "windows-cp312-torch2.11.0-cu130");
  EXPECT_EQ(skipped(wheel, "", "v1.2"), "windows-cp312-torch2.11.0-cu130");
  // The project's own local version comes before the label.
  const std::string own_local = replace_all(wheel, "+", "+fast.");
  EXPECT_EQ(skipped(own_local, "1.2+fast.cu130"), "windows-cp312-torch2.11.0-cu130");
  EXPECT_EQ(skipped(own_local, "", "v1.2"), "windows-cp312-torch2.11.0-cu130");
  EXPECT_EQ(skipped(own_local) + skipped(own_local, "1.2+slow") + skipped(wheel, "1.2+fast"), "");
  EXPECT_EQ(skipped(wheel, "1.3") + skipped(wheel, "") + skipped(wheel, "", "nightly"), "");
  for (const auto& [from, to] :
       std::map<std::string, std::string>{{"my_", "your_"}, {"cu130", "cu128"}, {"amd64", "arm64"}})
    EXPECT_EQ(skipped(replace_all(wheel, from, to)), "") << to;
  EXPECT_EQ(skipped("my_ext-1.2+cputorch2.11-cp39-abi3-manylinux_2_28_x86_64.whl"),
            "linux-cp312-torch2.11.0-cpu linux-cp313-torch2.11.0-cpu");
  EXPECT_EQ(skipped_for(matrix_from("[matrix]\nbackend = 'cu130'\n[library]"),
                        "My_Ext-1.2-linux-cu130-release.zip"),
            Strings{"linux-cu130-release"});
}

TEST(WorkflowText, ValuesAreNeverReadAsTemplate) {
  EXPECT_EQ(render("%%part p\n«a»!\n%%end\n%%if a\n%%unless b\n%%use p\n%%end\n%%if b\nno\n%%end\n%%end\n",
                   {{"a", "«b»"}}),
            "«b»!\n");
}

TEST(WorkflowText, TheRepositoryComesFromAnyFormOfRemote) {
  for (const char* url :
       {"https://github.com/o/r.x.git\n", "git@github.com:o/r.x", "ssh://git@github.com/o/r.x/"})
    EXPECT_EQ(repository_of_remote(url), "o/r.x") << url;
  EXPECT_EQ(
      repository_of_remote("https://example.com/o/r") + repository_of_remote("https://github.com/o/r'x"), "");
}

TEST(WorkflowText, TheConfigurationsPathIsNoPattern) {
  const std::string text = github_workflow(matrix_from("[ci]\npaths = ['src/**']"),
                                           {.project = "c++", .config = "c++/gpuwheel.toml"});
  EXPECT_HOLDS(text, R"(["src/**", "c\\+\\+/gpuwheel.toml", )");
}

TEST(WorkflowText, AFindingStaysTextInSummaryAndAnnotation) {
  const Finding finding{"unknown", Severity::error, "100% <b>|@all\n::stop-commands::x", "try"};
  const Summary summary = summarise_result(
      Value::table({{"cells", Value::array().push(Value::table(
                                  {{"id", "a,b"}, {"findings", gpuwheel::to_value(Findings{finding})}}))}}));
  EXPECT_EQ(summary.annotations,
            "::error title=a%2Cb (unknown)::100%25 <b>|@all%0A::stop-commands::x%0Atry\n");
  EXPECT_HOLDS(summary.markdown, "100% &#60;b&#62;&#124;&#64;all ");
}

}  // namespace
}  // namespace gpuwheel::workflow
