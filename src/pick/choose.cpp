#include "pick/choose.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "io/knowledge.h"
#include "model/gpus.h"
#include "pick/folder_label.h"
#include "wheel/requirement.h"

namespace gpuwheel::pick {
namespace {

struct Candidate {
  const IndexFile* file = nullptr;
  wheel::WheelName name;
  wheel::PackageVersion version;
  wheel::Label label;
  Strings mismatches{};
};

// The architectures of a family in a label, such as `blackwell` or `rdna4`.
Archs family_archs(std::string_view local) {
  Archs archs;
  for (const std::string& word : split(lower(local), "._-")) {
    if (word.size() < 3 || !std::ranges::all_of(word.substr(0, 3), is_letter)) continue;
    const Archs found = gpu_names().find(word);
    if (!found.empty() && contains(lower(gpu_names().family_of(found[0])), word)) append(archs, found);
  }
  return archs;
}

// What the name says, and where that is silent, what the folders say.
wheel::Label label_of(const wheel::WheelName& name, const std::string& folders) {
  wheel::Label label = wheel::Label::parse(name.local());
  if (label.archs.empty()) label.archs = family_archs(name.local());
  const wheel::Label outer = wheel::Label::parse(folders);
  if (!label.backend && label.other_backend.empty()) {
    label.backend = outer.backend;
    label.other_backend = outer.other_backend;
  }
  if (!label.names_torch()) {
    label.torch = outer.torch;
    label.container = outer.container;
  }
  if (!label.cxx11abi) label.cxx11abi = outer.cxx11abi;
  if (label.archs.empty()) label.archs = outer.archs;
  return label;
}

// Labels write AMD's families like gfx110x.
bool label_covers(const Archs& labelled, const Arch& gpu) {
  return std::ranges::any_of(labelled, [&](const Arch& arch) {
    if (arch.gfx.ends_with('x'))
      return glob_match(replace_all(arch.gfx.substr(3), "x", "?"),
                        gpu.processor().substr(gpu.is_amd() ? 3 : 0));
    return machine_code_runs_on(arch, gpu) || (arch.ptx && ptx_runs_on(arch, gpu));
  });
}

// `codes` are like `sm_89` and `sm_90 PTX`.
bool device_code_covers(const Strings& codes, const Arch& gpu) {
  return std::ranges::any_of(codes, [&](std::string_view code) {
    const bool is_ptx = consume_suffix(code, " PTX");
    const std::optional<Arch> arch = Arch::parse(code);
    return arch && (is_ptx ? ptx_runs_on(*arch, gpu) : machine_code_runs_on(*arch, gpu));
  });
}

bool backend_fits(const Backend& built, const Backend& wanted) {
  return built.kind == wanted.kind &&
         (built.version.empty() || built.version.major() == wanted.version.major());
}

// The name does not list the architectures, but a toolkit cannot have built for a GPU that it does not know.
bool toolkit_knows(const Backend& built, const Arch& gpu, const Compatibility& facts) {
  if (built.is_cpu() || built.is_rocm() != gpu.is_amd()) return false;
  const CudaFacts* toolkit =
      built.is_cuda() && built.version.size() > 1 ? facts.find_cuda(built.version) : nullptr;
  return toolkit == nullptr || std::ranges::any_of(toolkit->targets, [&](const Arch& target) {
           return machine_code_runs_on(target, gpu);
         });
}

// A yanked file may be taken only for a pinned version (PEP 592).
bool pins_one_version(std::string_view specifiers) {
  return std::ranges::any_of(split(specifiers, ","), [](const std::string& clause) {
    return clause.starts_with("==") && !clause.ends_with(".*");
  });
}

void add_gpu_misfits(const Candidate& candidate, const Wanted& wanted, const Compatibility& facts,
                     Strings& mismatches) {
  const wheel::Label& label = candidate.label;
  const Strings& codes = candidate.file->device_code;
  const std::string labelled = join_words(to_strings(label.archs), "and");
  if (wanted.gpus.empty() && !label.archs.empty())
    mismatches.push_back(fmt::format("only for the GPU {}; say which GPU is meant with --gpu", labelled));
  for (const Arch& gpu : wanted.gpus) {
    if (!label.archs.empty() && !label_covers(label.archs, gpu))
      mismatches.push_back(fmt::format("for the GPU {}, not {}", labelled, gpu.to_string()));
    else if (!codes.empty() && !device_code_covers(codes, gpu))
      mismatches.push_back(fmt::format("it holds no code for the GPU {}, only {}", gpu.to_string(),
                                       printable(join_words(codes, "and"))));
    else if (label.backend && !toolkit_knows(*label.backend, gpu, facts))
      mismatches.push_back(fmt::format("{} has no machine code for the GPU {}",
                                       wheel::describe(*label.backend), gpu.to_string()));
  }
}

Strings misfits_of(const Candidate& candidate, const Wanted& wanted, const Compatibility& facts) {
  const wheel::WheelName& name = candidate.name;
  const wheel::Label& label = candidate.label;
  Strings mismatches;
  const auto differs = [&](const std::string& built, const std::string& ours) {
    mismatches.push_back(fmt::format("for {}, not {}", built, ours));
  };
  if (!fits_platform(name, wanted.platform))
    differs("the platform " + name.platform, wanted.platform.to_string());
  if (!fits_python(name, wanted.python))
    differs(fmt::format("Python {}-{}", name.python, name.abi), wanted.python.to_string());
  if (!label.fits_torch(Version::leading(wanted.torch)))
    differs(fmt::format("torch {}{}", label.torch.to_string(), label.torch_or_newer ? " or newer" : ""),
            wanted.torch);
  if (!label.container.empty() && label.container != wanted.container)
    differs("the torch of NVIDIA's container " + label.container, wanted.torch);
  if (!label.other_backend.empty()) differs(label.other_backend, wheel::describe(wanted.backend));
  if (label.backend && !backend_fits(*label.backend, wanted.backend))
    differs(wheel::describe(*label.backend), wheel::describe(wanted.backend));
  // Visual C++ has one std::string, whatever the label says.
  if (wanted.platform.os == Os::linux && label.cxx11abi && label.cxx11abi != wanted.cxx11abi)
    mismatches.push_back(fmt::format("for the other C++ string ABI: this torch has cxx11abi{}",
                                     wanted.cxx11abi ? "TRUE" : "FALSE"));
  add_gpu_misfits(candidate, wanted, facts, mismatches);
  if (wheel::marker_excludes(candidate.file->marker, wanted.python, wanted.platform))
    mismatches.push_back(fmt::format("it is listed only for `{}`", printable(candidate.file->marker)));
  if (wheel::satisfies(candidate.version, wanted.specifiers) == false)
    mismatches.push_back("not version " + wanted.specifiers);
  if (candidate.file->yanked && !pins_one_version(wanted.specifiers))
    mismatches.emplace_back("its publisher has yanked it");
  return mismatches;
}

// Of two backends that are equally far, the older is safer: it asks nothing new of the runtime that torch
// brings.
int backend_distance(const wheel::Label& label, const Backend& wanted) {
  if (!label.backend) return 1000;
  if (label.backend->version.size() < 2) return label.backend->version.empty() ? 999 : 1;
  const int difference = label.backend->version.minor() - wanted.version.minor();
  return 2 * std::abs(difference) + (difference > 0 ? 1 : 0);
}

std::tuple<bool, int, int> torch_distance(const wheel::Label& label, const std::string& wanted) {
  if (!label.container.empty()) return {false, -1, 0};
  const Version version = Version::leading(wanted);
  return {label.torch_nightly != contains(wanted, "dev"), std::abs(version.minor() - label.torch.minor()),
          label.torch.size() < 3 ? 1 : 2 * std::abs(version.part(2) - label.torch.part(2))};
}

// So that `post10` comes after `post9`, and a later date after an earlier.
std::string natural_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    key += digits == 0 ? std::string(1, text[0]) : fmt::format("{:0>20}", text.substr(0, digits));
    text.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return key;
}

// Less is better. The text says why the worse wheel is worse.
std::pair<std::strong_ordering, std::string_view> rank(const Candidate& one, const Candidate& other,
                                                       const Wanted& wanted) {
  const auto by = [&](const auto& key) -> std::strong_ordering { return key(one) <=> key(other); };
  if (const auto order = by([](const Candidate& c) { return c.mismatches.size(); }); std::is_neq(order))
    return {order, ""};
  // A wheel that is known to fit beats a wheel that only may.
  if (const auto order = by([](const Candidate& c) { return !c.label.names_torch(); }); std::is_neq(order))
    return {order, "its name does not say which torch it is for"};
  if (const auto order = by([](const Candidate& c) { return !c.label.backend; }); std::is_neq(order))
    return {order, "its name does not say which CUDA or ROCm it is for"};
  if (const auto order = by([](const Candidate& c) { return c.version.is_prerelease(); });
      std::is_neq(order) && !wheel::names_prerelease(wanted.specifiers))
    return {order, "it is a pre-release, and a final release fits too"};
  if (const auto order = other.version.compare_public(one.version); std::is_neq(order))
    return {order, "a newer version fits too"};
  if (const auto order = by([&](const Candidate& c) { return backend_distance(c.label, wanted.backend); });
      std::is_neq(order))
    return {order, "another is closer in its CUDA or ROCm version"};
  if (const auto order = by([&](const Candidate& c) { return torch_distance(c.label, wanted.torch); });
      std::is_neq(order))
    return {order, "another is closer in its torch version"};
  if (const auto order = by([&](const Candidate& c) { return c.name.abi != wanted.python.tag(); });
      std::is_neq(order))
    return {order, "another was built for exactly this Python"};
  return {natural_key(other.file->name) <=> natural_key(one.file->name),
          "another fits as well, and sorts later"};
}

}  // namespace

Choice choose(const std::vector<IndexFile>& files, const Wanted& wanted, const Compatibility& facts,
              const Examine& examine) {
  std::vector<Candidate> candidates;
  std::set<std::tuple<std::string_view, std::string, std::string_view>> seen;
  std::set<std::string> projects;
  for (const IndexFile& file : files) {
    const auto name = wheel::WheelName::parse(file.name);
    if (name) projects.insert(normal_project_name(name->distribution));
    if (!name || normal_project_name(name->distribution) != wanted.project) continue;
    const std::string folders = folder_label(file.url, wanted.project);
    if (!seen.emplace(file.name, folders, file.marker).second) continue;
    Candidate candidate{&file, *name, *wheel::PackageVersion::parse(name->version), label_of(*name, folders)};
    candidate.mismatches = misfits_of(candidate, wanted, facts);
    candidates.push_back(std::move(candidate));
  }
  std::ranges::stable_sort(candidates, [&](const Candidate& one, const Candidate& other) {
    return std::is_lt(rank(one, other, wanted).first);
  });

  Choice choice;
  if (candidates.empty())
    choice.similar_project = nearest(wanted.project, {projects.begin(), projects.end()});
  const Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (best == nullptr && candidate.mismatches.empty()) {
      if (std::string fault = examine(*candidate.file, candidate.label); !fault.empty()) {
        candidate.mismatches.push_back(std::move(fault));
      } else {
        best = &candidate;
        choice.chosen = *candidate.file;
        continue;
      }
    }
    const std::string reason = candidate.mismatches.empty()
                                   ? std::string(rank(candidate, *best, wanted).second)
                                   : join(candidate.mismatches, "; ");
    choice.rejected.push_back({candidate.file->name, reason, candidate.mismatches.size()});
  }
  return choice;
}

}  // namespace gpuwheel::pick
