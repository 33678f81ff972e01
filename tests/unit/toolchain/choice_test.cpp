#include "toolchain/choice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "io/knowledge.h"
#include "toolchain/facts.h"

namespace gpuwheel::toolchain {
namespace {

CudaToolkit cuda_of(const Version& version, const std::string& origin = "system") {
  return {.version = version,
          .root = "/cuda-" + version.to_string(),
          .origin = origin,
          .limits = tabled_limits(version)};
}

HostCompiler gcc_of(int major) {
  return {HostCompiler::Kind::gcc, {major, 1, 0}};
}

HostCompiler msvc_of(int minor) {
  HostCompiler toolset{HostCompiler::Kind::msvc, {14, minor, 1}};
  toolset.min_cuda = tabled_min_cuda(toolset.version);
  return toolset;
}

Request request_for(const char* backend, const char* archs = "", const char* torch = "2.7.1") {
  return {.backend = *Backend::parse(backend),
          .archs = gpu_names().parse_list(archs),
          .torch_version = torch,
          .variables = Variables(),
          .may_install = false};
}

Strings ids_of(const Choice& choice, Severity severity) {
  Strings ids;
  for (const Finding& finding : choice.findings)
    if (finding.severity == severity) ids.emplace_back(finding.id.name());
  return ids;
}

TEST(Choice, TheSameMinorBeatsCudaHomeAndAnOlderMinorBeatsANewer) {
  Machine machine{
      Os::linux, {cuda_of({12, 9}, "CUDA_HOME"), cuda_of({12, 4}), cuda_of({12, 8})}, {}, {gcc_of(12)}};
  const Choice exact = choose(machine, request_for("cu128"));
  EXPECT_EQ(summarise(exact), "CUDA 12.8 and GCC 12.1.0");
  EXPECT_TRUE(contains(exact.findings.at(0).message, "CUDA_HOME"));
  machine.cuda.pop_back();
  EXPECT_EQ(summarise(choose(machine, request_for("cu128"))), "CUDA 12.4 and GCC 12.1.0");
}

TEST(Choice, AToolkitMustCompileTheArchitecturesAndHaveACompiler) {
  Machine machine{Os::linux, {cuda_of({12, 6}), cuda_of({12, 9})}, {}, {gcc_of(12)}};
  EXPECT_EQ(choose(machine, request_for("cu128", "12.0")).cuda->version, (Version{12, 9}));
  machine.compilers = {gcc_of(14)};
  EXPECT_EQ(choose(machine, request_for("cu126")).cuda->version, (Version{12, 9}));
}

TEST(Choice, AnOlderToolkitThatRefusesEveryCompilerDoesNotBlockTheInstall) {
  Request request = request_for("cu128");
  request.may_install = true;
  const Choice choice = choose({Os::linux, {cuda_of({12, 1})}, {}, {gcc_of(14)}}, request);
  EXPECT_TRUE(choice.must_install);
  EXPECT_EQ(summarise(choice), "CUDA 12.8 and GCC 14.1.0");
}

TEST(Choice, NvccsOwnListBeatsTheTable) {
  Machine machine{Os::linux, {cuda_of({13, 0})}, {}, {gcc_of(12)}};
  machine.cuda[0].sms = {70, 90};
  EXPECT_FALSE(has_error(choose(machine, request_for("cu130", "7.0 9.0a")).findings));
  EXPECT_EQ(ids_of(choose(machine, request_for("cu130", "8.0")), Severity::error),
            Strings{"arch-unsupported-by-toolkit"});
}

TEST(Choice, EachWayToLackAToolkitHasItsId) {
  Machine machine{Os::linux, {}, {}, {gcc_of(12)}};
  EXPECT_EQ(ids_of(choose(machine, request_for("cu128")), Severity::error), Strings{"cuda-not-found"});
  machine.cuda = {cuda_of({11, 8})};
  EXPECT_EQ(ids_of(choose(machine, request_for("cu128")), Severity::error), Strings{"cuda-torch-mismatch"});
  machine.cuda.push_back(cuda_of({12, 8}));
  machine.cuda.back().missing_torch_headers = {"cusparse.h"};
  EXPECT_EQ(ids_of(choose(machine, request_for("cu128")), Severity::error),
            Strings{"cuda-component-missing"});
  EXPECT_FALSE(has_error(choose(machine, request_for("cu128", "", "")).findings));
}

TEST(Choice, NothingIsDownloadedWhenItCouldNotHelp) {
  Request request = request_for("cu118");
  request.may_install = true;
  const Choice fitting = choose({Os::linux, {}, {}, {gcc_of(11)}}, request);
  EXPECT_TRUE(fitting.must_install);
  EXPECT_FALSE(has_error(fitting.findings));
  const Choice refused = choose({Os::linux, {}, {}, {gcc_of(12)}}, request);
  EXPECT_EQ(ids_of(refused, Severity::error), Strings{"host-compiler-too-new"});
  EXPECT_TRUE(contains(refused.findings.back().hint, "apt install g++-11"));
  request.archs = gpu_names().parse_list("12.0");
  EXPECT_FALSE(choose({Os::linux, {}, {}, {gcc_of(11)}}, request).must_install);
}

TEST(Choice, ConsentCoversANewCompilerButNotAnOldOne) {
  Request request = request_for("cu118");
  request.allow_unsupported_compiler = true;
  const Choice choice =
      choose({Os::linux, {cuda_of({11, 8})}, {}, {gcc_of(14), gcc_of(12), gcc_of(7)}}, request);
  EXPECT_TRUE(choice.overrides_limits);
  EXPECT_EQ(choice.compiler->version.major(), 12);
  EXPECT_EQ(ids_of(choose({Os::linux, {cuda_of({11, 8})}, {}, {gcc_of(7)}}, request), Severity::error),
            Strings{"host-compiler-too-old"});
}

TEST(Choice, TheNewestToolsetThatPassesBothChecks) {
  Machine machine{.os = Os::windows, .windows_sdks = {{{10, 0, 26100, 0}, "kits"}}};
  for (const int minor : {52, 51, 50, 44, 41, 40, 39, 29}) machine.compilers.push_back(msvc_of(minor));
  for (const auto& [backend, minor] : {std::pair("cu118", 39),
                                       {"cu121", 39},
                                       {"cu124", 44},
                                       {"cu130", 44},
                                       {"cu131", 44},
                                       {"cu132", 51},
                                       {"cu134", 52},
                                       {"cpu", 52}}) {
    machine.cuda = {cuda_of(Backend::parse(backend)->version)};
    EXPECT_EQ(choose(machine, request_for(backend)).compiler->version.minor(), minor) << backend;
  }
}

TEST(Choice, RocmIsCheckedForItsVersionAndItsTargets) {
  Machine machine{Os::linux,
                  {},
                  {{.version = {6, 4}, .root = "/opt/rocm", .targets = {"gfx90a", "gfx11"}}},
                  {gcc_of(12)}};
  EXPECT_FALSE(has_error(choose(machine, request_for("rocm6.3", "gfx90a:xnack- gfx11-generic")).findings));
  EXPECT_EQ(ids_of(choose(machine, request_for("rocm6.4", "gfx1201")), Severity::error),
            Strings{"rocm-arch-unsupported"});
  EXPECT_EQ(ids_of(choose(machine, request_for("rocm7.2")), Severity::error), Strings{"rocm-not-found"});
}

TEST(Choice, AHipSdkThatLacksAPackageGivesWayToThePipSdk) {
  Machine machine{.os = Os::windows, .compilers = {msvc_of(44)}, .windows_sdks = {{{10, 0}, "kits"}}};
  machine.rocm = {{.kind = RocmSdk::Kind::hip_sdk, .version = {7, 1}, .root = "sdk", .packages = {"hip"}}};
  Request request = request_for("rocm7.14");
  request.may_install = true;
  EXPECT_FALSE(choose(machine, request).must_install);
  request.rocm_packages = {"hip", "miopen"};
  const Choice choice = choose(machine, request);
  EXPECT_TRUE(choice.must_install);
  EXPECT_EQ(ids_of(choice, Severity::warning), Strings{"rocm-package-missing"});
}

TEST(Choice, TheToolsetsStandardLibraryMustAcceptRocmsClang) {
  Machine machine{.os = Os::windows, .compilers = {msvc_of(44)}, .windows_sdks = {{{10, 0}, "kits"}}};
  machine.compilers[0].min_clang = 19;
  machine.rocm = {{.kind = RocmSdk::Kind::hip_sdk, .version = {5, 7}, .root = "sdk", .clang_major = 17}};
  const Choice refused = choose(machine, request_for("rocm5.7"));
  EXPECT_EQ(ids_of(refused, Severity::error), Strings{"host-compiler-too-new"});
  EXPECT_TRUE(contains(refused.findings.back().hint, "VC.14.39"));
  machine.compilers.push_back(msvc_of(39));
  EXPECT_EQ(choose(machine, request_for("rocm5.7")).compiler->version.minor(), 39);
}

Machine random_machine(std::mt19937& random) {
  Machine machine{.os = random() % 2 == 0 ? Os::windows : Os::linux, .windows_sdks = {{{10, 0}, "kits"}}};
  for (const CudaFacts& facts : compatibility().cuda)
    if (random() % 5 == 0) machine.cuda.push_back(cuda_of(facts.version));
  for (int n = 0; n < 33; ++n)
    if (random() % 12 == 0)
      machine.compilers.push_back(machine.os == Os::windows ? msvc_of(52 - n) : gcc_of(5 + n / 3));
  return machine;
}

TEST(Choice, OnAnyMachineItFindsAPairThatFitsOrSaysWhatToDo) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int round = 0; round < 500; ++round) {
    const Machine machine = random_machine(random);
    Request request = request_for("cu128");
    request.backend.version = compatibility().cuda[random() % compatibility().cuda.size()].version;
    bool possible = false;
    for (const CudaToolkit& cuda : machine.cuda)
      for (const HostCompiler& compiler : machine.compilers)
        possible |= cuda.version.major() == request.backend.version.major() &&
                    !compiler_fault(compiler, request, {.cuda = cuda});
    const Choice choice = choose(machine, request);
    ASSERT_EQ(has_error(choice.findings), !possible) << round;
    ASSERT_TRUE(!possible || !compiler_fault(*choice.compiler, request, choice)) << round;
    for (const Finding& finding : choice.findings)
      ASSERT_TRUE(finding.severity != Severity::error || !finding.hint.empty()) << finding.message;
  }
}

}  // namespace
}  // namespace gpuwheel::toolchain
