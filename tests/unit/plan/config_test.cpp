#include <gtest/gtest.h>

#include <random>

#include "plan/scene.h"

namespace gpuwheel::plan {
namespace {

constexpr const char* one_cell = "[matrix]\npython = '3.12'\ntorch = '2.11'\nbackend = 'cu130'\n";

TEST(PlanConfig, NumbersKeepTheirSpelling) {
  const Scene scene{"[matrix]\npython = [3.10]\ntorch = [2.10]\nbackend = [12.8]\n[gpu]\ncuda = [8.0, 86]"};
  EXPECT_EQ(scene.ids(), "linux-cp310-torch2.10.0-cu128");
  EXPECT_EQ(scene.archs(), "8.0 8.6");
}

TEST(PlanConfig, EverySpellingOfAValueIsOneValue) {
  const Scene scene{R"([matrix]
    os = ["Windows", "win64"]
    python = ["3.12", "cp312", "Python 3.12", "3.12.4", 312]
    torch = ["2.7", "2.7.1", "v2.7.1", "torch==2.7.*"]
    backend = "CU128, cuda12.8 12.8; CUDA 12.8")"};
  EXPECT_EQ(scene.ids(), "windows-cp312-torch2.7.1-cu128");
}

TEST(PlanConfig, ARefusalNamesFileLineAndNearestValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n[matrx]", "`matrix`"},
      {"[matrix]\npyhton = ['3.12']", "`python`"},
      {"\npython = ['3.12']", "belongs in [matrix]"},
      {"[matrix]\ncuda = ['12.8']", "`backend`"},
      {"[matrix]\npython = ['3.1']", "`3.10`"},
      {"[matrix]\npython = []", "name a value"},
      {"[matrix]\npython = true", "python = [\""},
      {"[matrix]\nos = ['windoze']", "`windows`"},
      {"[matrix]\ntorch = ['2.7.9']", "`2.7.1`"},
      {"[matrix]\ntorch = ['2.7.1+cu128']", "give `cu128` as the backend"},
      {"[matrix]\nbackend = ['cu127']", "`cu12"},
      {"[matrix]\nconfig = ['Debug']", "[library]"},
      {"[matrix]\nexclude = [{ bakend = 'cu118' }]", "`backend`"},
      {"[matrix]\nexclude = ['cu118']", "exclude = [{"},
      {"[matrix]\nexclude = [{}]", "os = "},
      {"[gpu]\ncuda = ['8.5']", "`8.6`"},
      {"[gpu]\ncuda = ['gfx1100']", "`rocm`"},
      {"[build]\npin_torch = true", "`pin-torch`"},
      {"[build]\npin-torch = 'exakt'", "`exact`"},
      {"[build]\nrepair = 'no'", "repair = false"},
      {"[build]\nlabel = '{torch_mnor}'", "`{torch_minor}`"},
      {"[build]\nlabel = 'a b'", "letters and digits"},
      {"[build]\ntest = 'python -m x'", R"(["python","-m","x"])"},
      {"[build]\nbefore = ['python', 'x.py']", R"([["python","x.py"]])"},
      {"[build]\nenv = { A = true }", R"(A = "true")"},
      {"[build]\npreset = 'flash-atn'", "`flash-attn`"},
      {"\n[[override]]\ncuda = ['8.0']", "when = "},
      {"[[override]]\nlabel = 3.5e0+\nwhen = { os = 'windows' }", "not valid TOML"},
      {"[[override]]\ncuda = 'Amper'\nwhen = { os = 'windows' }", "`Ampere`"},
      {"[ci]\nbranch = ['main']", "`branches`"},
      {"[ci]\npaths = ['${{ secrets.X }}']", "leave out `${{`"},
      {"[ci]\nrepository = \"a/b' || true\"", "owner/name"},
      {"[ci]\npublish = 'https://example.com'", "s3://bucket/prefix"},
      {"[ci]\nrole = 'arn'", "publish = "},
      {"[ci]\nupload-on = 'branches'", "@nightly"},
      {"[ci]\nshards = 0", "shards = 1"},
      {"[ci]\ntime-limit = 5", "5h30m"},
      {"[ci]\nrunners = { windos = 'x' }", "`windows`"},
      {"[library]\narchive = 'x.rar'", ".7z"},
      {"[library]\narchive = '../{name}.zip'", "without /"},
      {"[library]\nsource = 'https://example.com/x.git'", "ls-remote"},
      {"[library]\ncommit = 'main'", "can move"}};
  for (const auto& [toml, hint] : cases) {
    const std::string refusal = Scene{toml}.refusal();
    EXPECT_HOLDS(refusal, "exit 2: gpuwheel.toml:2: ") << toml;
    EXPECT_HOLDS(refusal, hint) << toml;
  }
}

TEST(PlanConfig, EveryKeyOfBuildReachesTheSettings) {
  const Settings settings = Scene{std::string(one_cell) + R"([build]
    label = "{backend}"
    env = { A = 1 }
    config-settings = { "cmake.verbose" = true }
    requirements = "numpy"
    patches = ['fixes\a.patch']
    before = [["python", "x.py"]]
    test = ["pytest"]
    test-requirements = ["pytest"]
    emulate-gpu = false
    require-device-code = false
    pin-torch = "exact"
    repair = true
    repair-exclude = ["libx.so"]
    torch-index = "http://localhost/{backend}"
    allow-unsupported-compiler = true)"}
                                .cell()
                                .settings;
  EXPECT_EQ(settings.label, "{backend}");
  EXPECT_EQ(settings.env.at("A"), "1");
  EXPECT_EQ(settings.config_settings.at("cmake.verbose"), "true");
  EXPECT_EQ(settings.requirements, Strings{"numpy"});
  EXPECT_EQ(settings.patches, std::vector{std::filesystem::absolute("fixes/a.patch").lexically_normal()});
  EXPECT_EQ(settings.before, std::vector<Strings>(1, {"python", "x.py"}));
  EXPECT_EQ(settings.test, settings.test_requirements);
  EXPECT_FALSE(settings.emulate_gpu || settings.require_device_code);
  EXPECT_EQ(settings.pin_torch, TorchPin::exact);
  EXPECT_TRUE(settings.repair && settings.allow_unsupported_compiler);
  EXPECT_EQ(settings.repair_exclude, Strings{"libx.so"});
  EXPECT_EQ(settings.torch_index, "http://localhost/{backend}");
}

TEST(PlanConfig, LaterOverridesWinAndOptionsWinOverAll) {
  Scene scene{std::string(one_cell) + R"([build]
    env = { A = "base", B = "base", C = "base" }
    [[override]]
    when = { backend = "cuda", torch = "2.11" }
    env = { B = "first", C = "first" }
    cuda = "8.0"
    [[override]]
    when = { os = ["linux", "windows"], backend = "cu13" }
    cuda = "9.0"
    [[override]]
    when = { backend = "rocm*" }
    env = { A = "never" })"};
  EXPECT_EQ(scene.archs(), "9.0");
  EXPECT_HOLDS(scene.notes(), "gpuwheel.toml:15: this override matches no cell");
  scene.options = {.arch = {"8.9"}, .env = {"C=a=b"}, .label = ""};
  const PlannedCell planned = scene.cell();
  EXPECT_EQ(scene.archs(), "8.9");
  EXPECT_EQ(planned.settings.env.at("A") + planned.settings.env.at("B") + planned.settings.env.at("C"),
            "basefirsta=b");
  EXPECT_EQ(planned.settings.label, "");
}

TEST(PlanConfig, AnyValueUnderAnyKeyIsPlannedOrRefusedWithItsLine) {
  const Strings keys{"[matrix]\nos",      "[matrix]\npython",  "[matrix]\ntorch", "[matrix]\nbackend",
                     "[matrix]\nexclude", "[matrix]\ninclude", "[gpu]\ncuda",     "[build]\nlabel",
                     "[build]\nenv",      "[build]\nbefore",   "[build]\ntest",   "[build]\npatches",
                     "[library]\ncmake",  "[ci]\npaths",       "\noverride",      "\nbuild"};
  const Strings atoms{"''",
                      "'{'",
                      "3.10",
                      "-1",
                      "true",
                      "'é'",
                      "'2.7'",
                      "'cu128'",
                      "[]",
                      "{}",
                      "1e99",
                      "2026-01-01",
                      "{ os = 'linux' }",
                      "{ when = 1 }",
                      "'99999999999.1'"};
  std::mt19937 random(11);
  for (int round = 0; round < 400; ++round) {
    std::string value = atoms[random() % atoms.size()];
    for (auto depth = random() % 3; depth > 0; --depth) value = fmt::format("[{}]", value);
    const std::string toml = fmt::format("{} = {}", keys[random() % keys.size()], value);
    const std::string outcome = Scene{toml}.refusal();
    EXPECT_TRUE(outcome.starts_with("planned") || outcome.starts_with("exit 2: gpuwheel.toml:2: "))
        << toml << "\n"
        << outcome;
  }
}

}  // namespace
}  // namespace gpuwheel::plan
