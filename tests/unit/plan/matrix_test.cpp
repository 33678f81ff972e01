#include <gtest/gtest.h>

#include "io/knowledge.h"
#include "plan/scene.h"

namespace gpuwheel::plan {
namespace {

constexpr const char* two_by_two = R"([matrix]
os = ["windows", "linux"]
python = ["3.12"]
torch = ["2.7.1"]
backend = ["cu118", "cu128"]
exclude = [{ os = "windows", backend = "cu118" }]
)";

TEST(PlanMatrix, OneCudaVersionCanBeExcludedOnOneSystem) {
  const Scene scene{two_by_two};
  EXPECT_EQ(scene.ids(),
            "windows-cp312-torch2.7.1-cu128 linux-cp312-torch2.7.1-cu118 linux-cp312-torch2.7.1-cu128");
  EXPECT_EQ(scene.plan().dropped.at(0).id, "windows-cp312-torch2.7.1-cu118");
  EXPECT_EQ(scene.plan().dropped.at(0).reason, "excluded at gpuwheel.toml:6");
}

TEST(PlanMatrix, IncludeAddsCellsAndYieldsToOptions) {
  Scene scene{std::string(two_by_two) +
              "include = [{ os = 'linux', torch = '2.11', backend = 'cu130' }, { os = 'windows', backend = "
              "'cu118' }]"};
  EXPECT_EQ(scene.plan().cells.size(), 5U);
  EXPECT_TRUE(scene.plan().dropped.empty());
  scene.options = {.os = {"linux"}, .backend = {"cu128"}};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.7.1-cu128");
  EXPECT_EQ(Scene{"[[matrix.include]]\npython = 3.11\ntorch = 2.6"}.ids(), "linux-cp311-torch2.6.0-cu124");
}

TEST(PlanMatrix, WhatDoesNotExistIsDroppedWithItsReason) {
  const auto reason = [](const char* os, const char* python, const char* torch, const char* backend) {
    const Plan plan = Scene{fmt::format("[matrix]\nos='{}'\npython='{}'\ntorch='{}'\nbackend='{}'", os,
                                        python, torch, backend)}
                          .plan();
    return plan.cells.empty() ? plan.dropped.at(0).reason : plan.cells[0].cell.id();
  };
  EXPECT_HOLDS(reason("linux", "3.12", "2.7.1", "cu130"), "has no cu130 build; it has cpu, cu118");
  EXPECT_HOLDS(reason("windows", "3.12", "2.9", "cu129"), "no cu129 build for Windows");
  EXPECT_HOLDS(reason("windows", "3.13", "2.5", "cu124"), "Python 3.13 on Windows");
  EXPECT_HOLDS(reason("windows", "3.12", "2.11", "rocm7.2"), "no rocm7.2 build for Windows");
  EXPECT_HOLDS(reason("windows", "3.11", "2.9.1", "rocm7.2"), "it has 3.12");
  EXPECT_HOLDS(reason("linux", "3.10", "1.13.1", "cu117"), "--python PATH");
  EXPECT_EQ(reason("windows", "3.12", "2.9.1", "rocm7.2"), "windows-cp312-torch2.9.1-rocm7.2.1");
  EXPECT_EQ(reason("linux", "3.13t", "2.6", "rocm6.2"), "linux-cp313t-torch2.6.0-rocm6.2.4");
}

TEST(PlanMatrix, AmdsWindowsTorchComesFromAmd) {
  Scene scene = scene_of("2.9.1", "rocm7.2");
  scene.os = Os::windows;
  EXPECT_HOLDS(scene.cell().settings.torch_links, "rocm-rel-7.2.1");
  EXPECT_HOLDS(scene.archs(), "gfx1151");
}

Scene on_windows(Options options) {
  options.python = {"3.12"};
  return {.options = std::move(options), .os = Os::windows};
}

TEST(PlanMatrix, WindowsRocmTakesAReleaseThatAmdBuilt) {
  const Strings gpu = {"RX 7900 XTX"};
  EXPECT_EQ(on_windows({.backend = {"rocm7.14"}, .arch = gpu}).ids(), "windows-cp312-torch2.12.0-rocm7.14");
  EXPECT_EQ(on_windows({.backend = {"rocm10.1"}}).ids(), "windows-cp312-torch2.14.0-rocm10.1");
  EXPECT_EQ(on_windows({.arch = gpu}).ids(), "windows-cp312-torch2.15.0-rocm10.2");
  EXPECT_EQ(on_windows({.arch = gpu}).notes(), "");
  EXPECT_EQ(on_windows({.torch = {"2.11", "2.12"}, .backend = {"rocm7.14"}}).ids(),
            "windows-cp312-torch2.11.0-rocm7.14 windows-cp312-torch2.12.0-rocm7.14");
  EXPECT_EQ(on_windows({.torch = {"2.14"}, .arch = gpu}).ids(), "windows-cp312-torch2.14.0-rocm10.2");
  EXPECT_EQ(on_windows({.torch = {"2.12"}, .backend = {"cu130"}}).ids(), "windows-cp312-torch2.12.1-cu130");
  const std::string refusal = on_windows({.torch = {"2.12.1"}, .backend = {"rocm7.14"}}).refusal();
  EXPECT_HOLDS(refusal, "AMD built 2.10.0, 2.11.0 and 2.12.0");
  EXPECT_HOLDS(refusal, "windows-cp312-torch2.12.0-rocm7.14");
}

TEST(PlanMatrix, AnUnknownRocmOnWindowsComesFromAmdToo) {
  const Scene scene = on_windows({.torch = {"2.16"}, .backend = {"rocm11.0"}});
  EXPECT_EQ(scene.cell().settings.torch_index, "https://stable.repo.amd.com/rocm/whl-next/");
  EXPECT_HOLDS(scene.notes(), "rocm11.0 is newer than gpuwheel's table");
  EXPECT_FALSE(contains(scene.archs(), "gfx942"));
}

TEST(PlanMatrix, AnUnconfirmedBackendIsAcceptedButNeverTheDefault) {
  EXPECT_HOLDS(scene_of("2.16", "rocm10.0").notes(), "torch 2.16.0 for rocm10.0 is not confirmed");
  EXPECT_HOLDS(scene_of("2.16", "rocm7.2").refusal(), "has no rocm7.2 build");
  Scene scene{.options = {.python = {"3.12"}, .arch = {"gfx942"}}};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.15.0-rocm10.0");
  scene.options.torch = {"2.16"};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.16.0-rocm10.0");
}

TEST(PlanMatrix, APythonMayLeaveWithinASeries) {
  EXPECT_EQ(Scene{"[matrix]\npython='3.13t'\ntorch=['2.12.0', '2.12.1']"}.ids(),
            "linux-cp313t-torch2.12.0-cu130");
}

TEST(PlanMatrix, Cuda135IsKnown) {
  EXPECT_HOLDS(scene_of("2.16", "cu135", {"10.7"}).archs(), "10.7");
  EXPECT_EQ(compatibility().find_cuda({13, 5})->max_gcc, 16);
}

TEST(PlanMatrix, AnOptionThatLeavesNoCellListsTheNearest) {
  const std::string refusal = scene_of("2.7.1", "cu130").refusal();
  EXPECT_HOLDS(refusal, "exit 2: `--backend cu130` leaves no cell");
  EXPECT_HOLDS(refusal, "linux-cp312-torch2.7.1-cu128");
  EXPECT_HOLDS(refusal, "linux-cp312-torch2.9.1-cu130");
  EXPECT_HOLDS(scene_of("2.7.1", "cu118", {"12.0"}).refusal(), "`--arch 12.0` leaves no cell");
  EXPECT_HOLDS(scene_of("2.7.1", "cu118", {"12.0"}).refusal(), "linux-cp312-torch2.7.1-cu128");
  EXPECT_HOLDS(scene_of("2.7.1", "cu118", {"gfx1100"}).refusal(), "`--arch gfx1100` leaves no cell");
  EXPECT_HOLDS((Scene{two_by_two, {.os = {"windows"}, .backend = {"cu118"}}}.refusal()), "excluded at");
  EXPECT_HOLDS((Scene{two_by_two, {.only = {"*cu126"}}}.refusal()),
               "the nearest cells: linux-cp312-torch2.7.1-cu128");
  EXPECT_EQ((Scene{two_by_two, {.only = {"WIN*"}}}.ids()), "windows-cp312-torch2.7.1-cu128");
}

TEST(PlanMatrix, VersionsNewerThanTheTableAreOnlyWarnedOf) {
  for (const Scene& scene : {scene_of("2.40", "cu130"), scene_of("2.17.0.dev20270101", "cu134"),
                             scene_of("2.11", "cu140"), scene_of("2.16", "rocm12.0"),
                             scene_of("2.40", "cu140", {"13.0"}), Scene{.options = {.python = {"3.19"}}}}) {
    EXPECT_EQ(scene.plan().cells.size(), 1U);
    EXPECT_HOLDS(scene.notes(), "is newer than gpuwheel's table");
  }
  EXPECT_EQ(Scene{"[matrix]\npython=3.12\ntorch=[2.7, 2.40]\nbackend='cu140'"}.ids(),
            "linux-cp312-torch2.40.0-cu140");
}

TEST(PlanMatrix, TwoCellsMayNotWriteOneFile) {
  Scene scene{.options = {.torch = {"2.7.0", "2.7.1"}}};
  EXPECT_HOLDS(scene.refusal(), "exit 2: two cells would write one file");
  EXPECT_HOLDS(scene.refusal(), "put `{torch}` into `label`");
  scene.options.label = "{backend}torch{torch}";
  EXPECT_EQ(scene.plan().cells.size(), 2U);
  EXPECT_HOLDS((Scene{two_by_two, {.label = "torch{torch}"}}.refusal()), "put `{backend}`");
}

TEST(PlanMatrix, AHugeMatrixIsRefused) {
  Strings many;
  for (int minor = 20; minor < 2000; ++minor) many.push_back(fmt::format("2.{}", minor));
  EXPECT_HOLDS((Scene{.options = {.python = {"3.10 3.11 3.12 3.13 3.14 3.15"}, .torch = many}}.refusal()),
               "more than 10000");
}

TEST(PlanDefaults, TheActiveEnvironmentAndThisMachinesGpus) {
  Scene scene{.gpus = {{{"", {.sm = 86}}}}, .active = python_with("2.10.0", "cu129")};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.10.0-cu129");
  EXPECT_EQ(scene.cell().cell.interpreter(), "/env/bin/python");
  EXPECT_EQ(scene.archs(), "8.6");
  scene.options.torch = {"2.7"};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.7.1-cu126");
  EXPECT_TRUE(scene.cell().cell.interpreter().empty());
}

TEST(PlanDefaults, ACpuWheelIsBuiltOnlyWhenAskedFor) {
  Scene scene{.active = python_with("2.11.0", "cpu"), .os = Os::windows};
  EXPECT_TRUE(scene.cell().cell.backend.is_cuda());
  EXPECT_HOLDS(scene.notes(), "is a CPU build, so a GPU torch is used");
  scene.interpreters = {*scene.active};
  EXPECT_HOLDS(scene.refusal(), "exit 2: the torch of `/env/bin/python` is a CPU build");
  scene.options.torch = {"2.11.0"};
  EXPECT_EQ(scene.ids(), "windows-cp312-torch2.11.0-cu130");
  scene.options = {.backend = {"cpu"}};
  EXPECT_EQ(scene.ids(), "windows-cp312-torch2.11.0-cpu");
  scene.interpreters = {};
  EXPECT_EQ(scene.cell().cell.interpreter(), "/env/bin/python");
}

TEST(PlanDefaults, AProjectWithoutGpuCodeTakesTheActiveCpuTorch) {
  Scene scene{.project = {.has_gpu_code = [] { return false; }}, .active = python_with("2.11.0", "cpu")};
  EXPECT_EQ(scene.ids() + scene.notes(), "linux-cp312-torch2.11.0-cpu");
  scene.toml = "[gpu]\ncuda = '8.6'";
  EXPECT_TRUE(scene.cell().cell.backend.is_cuda());
}

TEST(PlanMatrix, TheLimitCountsBothSystems) {
  Scene scene{.options = {.os = {"linux", "windows"},
                          .python = {"3.10 3.11 3.12 3.13 3.14"},
                          .backend = {"cpu cu126 cu128 cu129 cu130"}}};
  for (int i = 0; i < 250; ++i) scene.options.torch.push_back(fmt::format("2.{}.{}", 20 + i / 10, i % 10));
  EXPECT_HOLDS(scene.refusal().substr(0, 80), "more than 10000 combinations");
}

TEST(PlanDefaults, TheNewestThatFits) {
  const auto with = [](Options options, toolchain::MachineGpus gpus = {}) {
    return Scene{.options = std::move(options), .gpus = std::move(gpus), .active = python_with("", "")}.ids();
  };
  EXPECT_EQ(with({.backend = {"cu118"}}), "linux-cp312-torch2.7.1-cu118");
  EXPECT_EQ(with({.python = {"3.9"}}), "linux-cp39-torch2.8.0-cu128");
  EXPECT_EQ(with({.torch = {"2.1"}}), "linux-cp311-torch2.1.2-cu121");
  EXPECT_EQ(with({.torch = {"2.7"}, .arch = {"RTX 5090"}}), "linux-cp312-torch2.7.1-cu128");
  EXPECT_EQ(with({.torch = {"2.11"}, .arch = {"RX 7900"}}), "linux-cp312-torch2.11.0-rocm7.2");
  EXPECT_EQ(with({}, {{{"", {.sm = 61}}}}), "linux-cp312-torch2.14.1-cu126");
  EXPECT_EQ(with({.torch = {"2.12"}}, {{{"", {.sm = 86}}}, {550, 54}}), "linux-cp312-torch2.12.1-cu126");
  EXPECT_EQ(with({.torch = {"2.11"}}, {{{"", {.gfx = "gfx1201"}}}}), "linux-cp312-torch2.11.0-rocm7.2");
}

TEST(PlanDefaults, AnInterpreterBringsItsOwnTorch) {
  Scene scene{.toml = two_by_two, .interpreters = {python_with("2.1.2.post104", "cu120")}};
  EXPECT_EQ(scene.ids(), "linux-cp312-torch2.1.2.post104-cu120");
  scene.interpreters = {python_with("2.11.0", "cu130")};
  EXPECT_EQ(scene.ids(), "windows-cp312-torch2.11.0-cu130 linux-cp312-torch2.11.0-cu130");
  EXPECT_TRUE(scene.cell().cell.interpreter().empty());
}

TEST(PlanDefaults, AnInterpreterIsOnlyABaseForAnotherTorch) {
  Scene scene{.options = {.torch = {"2.11"}}, .interpreters = {python_with("2.10.0", "cu129")}};
  EXPECT_TRUE(scene.cell().cell.interpreter().empty());
  EXPECT_EQ(scene.cell().cell.base_python(), "/env/bin/python");
  scene.options.torch = {"2.10"};
  EXPECT_EQ(scene.cell().cell.interpreter(), "/env/bin/python");
  scene.options = {.backend = {"cu130"}};
  EXPECT_HOLDS(scene.refusal(), "is 2.10.0, a cu129 build");
  scene.interpreters = {python_with("", "")};
  EXPECT_HOLDS(scene.refusal(), "has no torch");
}

TEST(PlanLibrary, HasConfigurationsInPlaceOfPythonAndTorch) {
  Scene scene{R"([matrix]
    backend = ["cu126", "rocm7.2"]
    config = ["release", "Debug"]
    [gpu]
    cuda = "8.0 9.0+PTX"
    rocm = "gfx1100"
    [library]
    name = "tinyblas"
    version = 1.20
    cmake = { USE_FORTRAN = false, LIST = "{gencode}" }
    [[override]]
    when = { backend = "cuda" }
    archive = "{name}_{version}_cuda{cuda_digits}_{config_lower}.7z")"};
  EXPECT_EQ(scene.ids(), "linux-cu126-release linux-cu126-debug linux-rocm7.2-release linux-rocm7.2-debug");
  const Library cuda = *scene.cell().library;
  EXPECT_EQ(cuda.archive, "tinyblas_1.20_cuda126_release.7z");
  EXPECT_EQ(cuda.cmake.at("USE_FORTRAN"), "OFF");
  EXPECT_EQ(cuda.cmake.at("CMAKE_CUDA_ARCHITECTURES"), "80-real;90");
  EXPECT_EQ(cuda.cmake.at("LIST"),
            "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 "
            "-gencode=arch=compute_90,code=compute_90");
  const Library rocm = *scene.plan().cells.back().library;
  EXPECT_EQ(rocm.archive, "tinyblas-1.20-linux-rocm7.2-debug.zip");
  EXPECT_EQ(rocm.cmake.at("CMAKE_HIP_ARCHITECTURES"), "gfx1100");
  scene.options.os = {"linux", "windows"};
  EXPECT_HOLDS(scene.refusal(), "put `{os}` into `archive`");
}

}  // namespace
}  // namespace gpuwheel::plan
