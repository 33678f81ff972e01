#include "environment/torch_source.h"

#include <gtest/gtest.h>

#include <map>

#include "base/error.h"
#include "io/knowledge.h"

namespace gpuwheel::environment {
namespace {

Cell cell_of(Os os, const PythonVersion& python, const std::string& torch, const Backend& backend) {
  return {.target = {os}, .backend = backend, .kind = WheelCell{python, TorchVersion(torch)}};
}

TEST(TorchSource, TheDefaultIndexIsAskedOnlyForWheelsThatItHas) {
  // The Pythons of PyPI's files, from `pip index versions torch -vv`, since the first free-threaded build.
  const std::map<std::string, std::string> listed = {
      {"2.6.0", "3.9 3.10 3.11 3.12 3.13"},
      {"2.7.0 2.7.1 2.8.0", "3.9 3.10 3.11 3.12 3.13 3.13t"},
      {"2.9.0 2.9.1 2.10.0 2.11.0 2.12.0", "3.10 3.11 3.12 3.13 3.14 3.13t 3.14t"},
      {"2.12.1 2.13.0 2.14.0 2.14.1", "3.10 3.11 3.12 3.13 3.14 3.14t"},
      {"2.15.0 2.16.0", "3.11 3.12 3.13 3.14 3.15 3.14t 3.15t"}};
  for (const auto& [releases, pythons] : listed)
    for (const std::string& torch : split(releases, " "))
      for (const Os os : {Os::linux, Os::windows}) {
        const TorchFacts& facts = *compatibility().find_torch(Version::leading(torch));
        const Backend backend = os == Os::linux ? facts.pypi : Backend{};
        Strings asked;
        for (const PythonVersion& python : facts.pythons_of(Version::leading(torch), os))
          if (locate_torch(cell_of(os, python, torch, backend), {}).place.empty())
            asked.push_back(python.to_string());
        EXPECT_EQ(join(asked, " "), pythons) << torch;
      }
  EXPECT_EQ(locate_torch(cell_of(Os::linux, {{3, 15}}, "2.14.1", *Backend::parse("cu130")), {}).place,
            "https://download.pytorch.org/whl/cu130");
}

std::string pinned(const char* backend, const std::string& labels, Strings wheels = {}) {
  for (const std::string& label : split(labels, " "))
    wheels.push_back(fmt::format("torch-2.13.0+{}-cp312-cp312-win_amd64.whl", label));
  return pinned_torch_version(cell_of(Os::windows, {{3, 12}}, "2.13.0", *Backend::parse(backend)), wheels);
}

TEST(TorchSource, TheNewestLabelOfTheCellsReleaseIsPinned) {
  EXPECT_EQ(pinned("rocm10.0", "rocm10.0.0 rocm10.1.0"), "2.13.0+rocm10.0.0");
  EXPECT_EQ(pinned("rocm7.1", "rocm7.1 rocm7.14.0"), "2.13.0+rocm7.1");
  EXPECT_EQ(pinned("rocm7.14", "rocm7.14.0 rocm7.14.10 rocm7.14.9 rocm7.14.11rc1"), "2.13.0+rocm7.14.10");
  EXPECT_EQ(pinned("rocm10.1", "rocm10.1.0a20260801 rocm10.1.0a20260813"), "2.13.0+rocm10.1.0a20260813");
  EXPECT_EQ(pinned("cu130", "cpu cu130 cu132"), "2.13.0+cu130");
  EXPECT_EQ(pinned("rocm7.1.1", "rocmsdk20251116"), "2.13.0");
  EXPECT_THROW(pinned("rocm10.0", "rocm10.1.0"), Error);
}

TEST(TorchSource, WheelsForAnotherPythonSystemOrTorchDoNotCount) {
  EXPECT_EQ(pinned("rocm7.14", "rocm7.14.0",
                   {"torch-2.13.0+rocm7.14.1-cp313-cp313-win_amd64.whl",
                    "torch-2.13.0+rocm7.14.1-cp312-cp312-linux_x86_64.whl",
                    "torch-2.12.0+rocm7.14.1-cp312-cp312-win_amd64.whl",
                    "torchvision-2.13.0+rocm7.14.1-cp312-cp312-win_amd64.whl", "index.html"}),
            "2.13.0+rocm7.14.0");
}

}  // namespace
}  // namespace gpuwheel::environment
