#include "explain/derive.h"

#include <algorithm>

#include "binary/demangle.h"
#include "io/knowledge.h"
#include "toolchain/facts.h"

namespace gpuwheel::explain {
namespace {

Version version_fact(const Facts& facts, std::string_view name) {
  const auto found = facts.find(name);
  return found == facts.end() ? Version{} : Version::leading(found->second);
}

void add_fact(Facts& facts, const std::string& name, const std::string& value) {
  if (!value.empty()) facts.emplace(name, value);
}

// Gives other spellings of the same thing one name.
void unify_spellings(Facts& facts) {
  if (const Version cl = version_fact(facts, "cl"); !cl.empty())
    add_fact(facts, "toolset", fmt::format("14.{}", cl.minor()));
  if (const int digits = version_fact(facts, "torch_cuda_digits").major(); digits != 0)
    add_fact(facts, "torch_cuda", fmt::format("{}.{}", digits / 10, digits % 10));
  if (const int code = version_fact(facts, "driver_code").major(); code != 0)
    add_fact(facts, "driver_cuda", fmt::format("{}.{}", code / 1000, code % 1000 / 10));
  if (const int digits = version_fact(facts, "python_minor").major(); digits != 0)
    add_fact(facts, "python", fmt::format("3.{}", digits));
  if (const int bound = version_fact(facts, "gcc_below").major(); bound != 0)
    add_fact(facts, "gcc_for_torch", std::to_string(bound - 1));
  if (facts.contains("mangled")) add_fact(facts, "symbol", binary::demangle(facts["mangled"]).substr(0, 160));
}

// Both CUDA's host_config.h and MSVC's standard library must agree.
Version newest_toolset(const CudaFacts& cuda) {
  int minor = cuda.max_msc_ver - 1900;
  for (const auto& [since, needs] : toolchain::toolchain_facts()["stl-needs-cuda"].members())
    if (Version::leading(needs.text()) > cuda.version)
      minor = std::min(minor, Version::leading(since).minor() - 1);
  // CUDA's limit is a round number, which no release need have reached.
  const Value& components = toolchain::toolchain_facts()["msvc-components"];
  if (minor == cuda.max_msc_ver - 1900 && !components.members().empty()) {
    const int released = Version::leading(components.members().back().key).minor();
    if (minor / 10 == released / 10) minor = released;
  }
  return {14, minor};
}

// A release just before the table's first has the same limits, as long as the standard library agrees.
const CudaFacts* limits_of(const Version& version) {
  if (version.empty()) return nullptr;
  const CudaFacts& first = compatibility().cuda.front();
  if (version >= first.version) return compatibility().find_cuda(version);
  const Value needs =
      toolchain::entry_since(toolchain::toolchain_facts()["stl-needs-cuda"], newest_toolset(first));
  return version >= Version::leading(needs.text()) ? &first : nullptr;
}

void derive_compiler_limits(Facts& facts) {
  const Version toolset = version_fact(facts, "toolset");
  const Version version = version_fact(facts, "cuda");
  for (const CudaFacts& cuda : compatibility().cuda)
    if (!toolset.empty() && cuda.max_msc_ver != 0 && toolset <= newest_toolset(cuda) &&
        cuda.version > version)
      add_fact(facts, "cuda_for_toolset", cuda.version.to_string());
  const CudaFacts* limits = limits_of(version);
  if (limits == nullptr || limits->max_msc_ver == 0) return;
  const Version newest = newest_toolset(*limits);
  add_fact(facts, "max_toolset", newest.to_string());
  if (toolset > newest) add_fact(facts, "refused_toolset", toolset.to_string());
  add_fact(facts, "toolset_component",
           toolchain::toolchain_facts()["msvc-components"][newest.to_string()]["id"].text());
  add_fact(facts, "max_gcc", std::to_string(limits->max_gcc));
  add_fact(facts, "max_clang", std::to_string(limits->max_clang));
}

void derive_architecture(Facts& facts) {
  const std::optional<Arch> arch = facts.contains("sm") ? Arch::parse(facts["sm"]) : std::nullopt;
  if (!arch || arch->is_amd()) return;
  add_fact(facts, "arch", arch->to_string());
  add_fact(facts, "gpus", gpu_names().products_of(*arch));
  const Version version = version_fact(facts, "cuda");
  std::vector<Version> able;
  for (const CudaFacts& cuda : compatibility().cuda)
    if (std::ranges::find(cuda.targets, *arch) != cuda.targets.end()) able.push_back(cuda.version);
  if (able.empty()) return;
  if (able.back() < (version.empty() ? compatibility().cuda.back().version : version))
    add_fact(facts, "last_cuda_for_arch", able.back().to_string());
  else if (able.front() > compatibility().cuda.front().version && version < able.front())
    add_fact(facts, "first_cuda_for_arch", able.front().to_string());
}

// The newest torch that has an official build which `fits`, such as `torch 2.7.1+cu118`.
void add_torch_build(Facts& facts, const std::string& name,
                     const std::function<bool(const Version&, const Backend&)>& fits) {
  const Os os = facts.contains("windows") ? Os::windows : Os::linux;
  std::string newest;
  for (const TorchFacts& torch : compatibility().torch)
    for (const Backend& backend : torch.backends_on(os))
      if (backend.is_cuda() && !torch.releases.empty() && fits(torch.series, backend))
        newest = fmt::format("torch {}+{}", torch.releases.back().to_string(), backend.to_string());
  add_fact(facts, name, newest);
}

void derive_torch_builds(Facts& facts) {
  if (const Version torch_cuda = version_fact(facts, "torch_cuda"); !torch_cuda.empty()) {
    const Backend backend{Backend::Kind::cuda, torch_cuda.series()};
    if (compatibility().find_cuda(torch_cuda) != nullptr)
      add_fact(facts, "torch_backend", backend.to_string());
    add_fact(facts, "driver_for_torch",
             toolchain::toolchain_facts()["cuda"]["drivers"][std::to_string(torch_cuda.major())].text());
  }
  const Version cuda = version_fact(facts, "cuda");
  add_torch_build(facts, "torch_for_cuda", [&](const Version&, const Backend& backend) {
    return backend.version.major() == cuda.major() && backend.version <= cuda;
  });
  const Version driver = version_fact(facts, "driver_cuda");
  add_torch_build(facts, "torch_for_driver", [&](const Version&, const Backend& backend) {
    return backend.version.major() == driver.major();
  });
  if (const auto gpu = facts.contains("arch") ? Arch::parse(facts["arch"]) : std::nullopt)
    add_torch_build(facts, "torch_for_gpu", [&](const Version& torch, const Backend& backend) {
      return std::ranges::any_of(compatibility().official_archs(torch, backend),
                                 [&](const Arch& code) { return machine_code_runs_on(code, *gpu); });
    });
}

}  // namespace

void derive_facts(Facts& facts) {
  unify_spellings(facts);
  derive_compiler_limits(facts);
  derive_architecture(facts);
  derive_torch_builds(facts);
}

}  // namespace gpuwheel::explain
