#include <gtest/gtest.h>

#include "wheel/label.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::wheel {
namespace {

std::string label_meaning(std::string_view local) {
  const Label label = Label::parse(local);
  Strings words;
  if (label.backend) words.push_back(describe(*label.backend));
  if (!label.torch.empty()) words.push_back("torch " + label.torch.to_string());
  if (!label.container.empty()) words.push_back("container " + label.container);
  if (!label.other_backend.empty()) words.push_back(label.other_backend);
  if (label.torch_or_newer) words.emplace_back("or newer");
  if (label.torch_nightly) words.emplace_back("nightly");
  append(words, to_strings(label.archs));
  if (label.cxx11abi) words.emplace_back(*label.cxx11abi ? "new ABI" : "old ABI");
  return join(words, ", ");
}

TEST(WheelLabel, ReadsThoseInTheWild) {
  const std::map<std::string_view, std::string_view> cases = {
      {"cu12torch2.6cxx11abiFALSE", "CUDA 12, torch 2.6, old ABI"},
      {"cu128torch2.7.0cxx11abiTRUE", "CUDA 12.8, torch 2.7.0, new ABI"},
      {"cu128torch2.9gite2743ab", "CUDA 12.8, torch 2.9"},
      {"20260318.cu128torch2100cxx11abitrue.8afc61", "CUDA 12.8, torch 2.10.0, new ABI"},
      {"cu128torch2.9.0andhigher.post4", "CUDA 12.8, torch 2.9.0, or newer"},
      {"cu128torch271", "CUDA 12.8, torch 2.7.1"},
      {"torch240cu124", "CUDA 12.4, torch 2.4.0"},
      {"torch210cu121", "CUDA 12.1, torch 2.1.0"},
      {"pt210cu128", "CUDA 12.8, torch 2.10"},
      {"pt113cu117", "CUDA 11.7, torch 1.13"},
      {"pt24cu121", "CUDA 12.1, torch 2.4"},
      {"cu12.8torch2.10", "CUDA 12.8, torch 2.10"},
      {"torch2.11", "torch 2.11"},
      {"cu128.torch2.7.0", "CUDA 12.8, torch 2.7.0"},
      {"d20260310.cu130torch2.10.0cxx11abi1", "CUDA 13.0, torch 2.10.0, new ABI"},
      {"d20260610.cu130torch2.13.0.dev20260610cxx11abi1", "CUDA 13.0, torch 2.13.0, nightly, new ABI"},
      {"cu130torch29", "CUDA 13.0, torch 2.9"},
      {"cu130torch2.9.20260101", "CUDA 13.0, torch 2.9"},
      {"cu.12.8.torch.2.11", "CUDA 12.8, torch 2.11"},
      {"864913fpt2.5.0cpu", "CPU only, torch 2.5.0"},
      {"torch213-cxx11-cu130", "CUDA 13.0, torch 2.13, new ABI"},
      {"rocm7.12.0a20260204", "ROCm 7.12.0"},
      {"rocm64torch2.8", "ROCm 6.4, torch 2.8"},
      {"cu13torch25.09cxx11abiTRUE", "CUDA 13, container 25.09, new ABI"},
      {"torch2100cu130.sm120", "CUDA 13.0, torch 2.10.0, 12.0"},
      {"cu128sm80.86.90a.torch2.9", "CUDA 12.8, torch 2.9, 8.0, 8.6, 9.0a"},
      {"sm_8.9.sm90asm12.0.20260101", "8.9, 9.0a, 12.0"},
      {"sm80andhigher", "8.0+PTX"},
      {"rocm7.2gfx110X.gfx90atorch2.9", "ROCm 7.2, torch 2.9, gfx110x, gfx90a"},
      {"wasm64", ""},
      {"xpu", "xpu"},
      {"hip6.2", "ROCm 6.2"},
      {"rocm10.0", "ROCm 10.0"},
      {"rocmsdk20251116", "ROCm"},
      {"0ccb2bb6", ""}};
  for (const auto& [local, meaning] : cases) EXPECT_EQ(label_meaning(local), meaning) << local;
}

TEST(PackageVersion, OrdersAsPep440Does) {
  const Strings rising = split(
      "0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0.post1.dev1 1.0.post1 1.0.1 1.9 1.10 1!0.1", " ");
  for (std::size_t i = 0; i < rising.size(); ++i)
    for (std::size_t j = 0; j < rising.size(); ++j)
      EXPECT_TRUE(PackageVersion::parse(rising[i])->compare_public(*PackageVersion::parse(rising[j])) ==
                  (i <=> j))
          << rising[i] << " " << rising[j];
}

TEST(PackageVersion, SpellingsAreEqual) {
  EXPECT_TRUE(PackageVersion::parse("V1.0.0-Alpha.1-2+CU128_007") ==
              PackageVersion::parse("1a1.post2+cu128.7"));
  for (const char* bad : {"", "1..0", "1.0+", "1.0+a..b", "one", "1.0x", "99999999999999999999"})
    EXPECT_FALSE(PackageVersion::parse(bad)) << bad;
}

TEST(PackageVersion, Specifiers) {
  const PackageVersion version = *PackageVersion::parse("2.10.0");
  for (const char* met :
       {"", "==2.10", "==2.10.*", "==2.10.0.*", ">=2.9, <2.11", "~=2.9", "!=2.1.*", "<=2.10"})
    EXPECT_EQ(satisfies(version, met), true) << met;
  for (const char* unmet :
       {"==2.10.1", "==2.10.0+cu128", "==2.1.*", "==2.0.*", "<2.10", ">2.10.0", "~=2.9.0", ">=2,!=2.10.0"})
    EXPECT_EQ(satisfies(version, unmet), false) << unmet;
  for (const char* bad : {"2.10", "=2.10", "==", ">=2.*", "~=2", "==new"})
    EXPECT_FALSE(satisfies(version, bad).has_value()) << bad;
}

TEST(WheelName, KeepsItsSpelling) {
  for (const char* good : {"A.b-1.0+cuFALSE-py2.py3-none-any.whl", "a-1-2b-cp312-abi3-win_amd64.whl"})
    EXPECT_EQ(WheelName::parse(good)->to_string(), good);
  for (const char* bad :
       {"a-1-py3-none.whl", "a-x-py3-none-any.whl", "a-1-py3-none-any (1).whl", "../a-1-py3-none-any.whl"})
    EXPECT_FALSE(WheelName::parse(bad)) << bad;
}

TEST(WheelTags, PythonsThatEachAdmits) {
  const std::map<std::string_view, std::string_view> cases = {{"cp313-cp313", "3.13"},
                                                              {"cp313-cp313t", "3.13t"},
                                                              {"cp310-abi3", "3.10 3.13"},
                                                              {"py310-none", "3.10 3.13 3.13t"},
                                                              {"py2.py3-none", "3.9 3.10 3.13 3.13t"},
                                                              {"pp310-pypy310_pp73", ""}};
  for (const auto& [tags, expected] : cases) {
    Strings pythons = {"3.9", "3.10", "3.13", "3.13t"};
    const WheelName name = *WheelName::parse(fmt::format("a-1-{}-any.whl", tags));
    std::erase_if(pythons, [&](const std::string& python) {
      return !fits_python(name, *PythonVersion::parse(python));
    });
    EXPECT_EQ(join(pythons, " "), expected) << tags;
  }
}

TEST(WheelTags, PlatformsThatFitAMachine) {
  const auto fits = [](std::string_view tag) {
    return fits_platform(*WheelName::parse(fmt::format("a-1-py3-none-{}.whl", tag)),
                         *Platform::parse("manylinux_2_28_x86_64"));
  };
  for (const char* tag :
       {"any", "linux_x86_64", "manylinux2014_x86_64", "manylinux_2_34_x86_64.manylinux_2_28_x86_64"})
    EXPECT_TRUE(fits(tag)) << tag;
  for (const char* tag :
       {"manylinux_2_34_x86_64", "linux_aarch64", "musllinux_1_2_x86_64", "win_amd64", "macosx_11_0_arm64"})
    EXPECT_FALSE(fits(tag)) << tag;
}

}  // namespace
}  // namespace gpuwheel::wheel
