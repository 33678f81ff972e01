// Will the binaries load beside this torch?
#include <algorithm>
#include <set>

#include "inspect/reach.h"
#include "verify/reasons.h"
#include "wheel/tags.h"

namespace gpuwheel::verify {
namespace {

// A library outside a wheel has no tags.
std::optional<Finding> no_library_fits(const Contents& contents, Target& target) {
  const auto is_of_system = [&](const inspect::Module& module) {
    return module.is_loaded() && module.os() == target.os();
  };
  const auto fits = [&](const inspect::Module& module) {
    return is_of_system(module) &&
           module.linkage.machine == target.machine().value_or(module.linkage.machine);
  };
  if (std::ranges::any_of(contents.modules, fits)) return std::nullopt;
  const std::string wanted = std::ranges::any_of(contents.modules, is_of_system)
                                 ? target.machine().value_or("")
                                 : std::string(to_string(target.os()));
  return Finding{"wheel-wrong-platform", Severity::error,
                 fmt::format("{} is for {}, and {} holds no shared library for it", target.torch_name(),
                             wanted, contents.subject),
                 "name a torch of the same system"};
}

std::optional<Finding> wrong_tags(const Contents& contents, Target& target) {
  const auto wrong = [&](std::string_view fact) {
    return Finding{"wheel-wrong-platform", Severity::error,
                   fmt::format("the wheel is for {}, but {} is for {}", some_of(contents.name.tags()),
                               target.torch_name(), fact),
                   "pick the wheel with the right tags"};
  };
  const auto platform = Platform::parse(contents.name.platform.substr(0, contents.name.platform.find('.')));
  if (platform && platform->os != target.os()) return wrong(to_string(target.os()));
  if (const auto machine = target.machine(); platform && machine && platform->cpu != *machine)
    return wrong(*machine);
  if (!target.python() || fits_python(contents.name, *target.python())) return std::nullopt;
  Finding finding = wrong("Python " + target.python()->to_string());
  // torch's exports are the same for every Python, so its wheel can stand in for another's.
  if (!target.is_environment()) finding.severity = Severity::warning;
  return finding;
}

// Symbols can all resolve, and the layout of torch's classes still differ.
void check_torch_version(const Contents& contents, const Target& target, Findings& findings) {
  const Version version = Version::leading(target.torch().version);
  wheel::Label claim = torch_claim(contents);
  // Only the stable ABI can keep a label's promise of newer releases.
  claim.torch_or_newer = false;
  const auto uses_classes = [](const inspect::Module& module) {
    return module.needs.torch == inspect::TorchUse::full;
  };
  if (!version.empty() && !claim.fits_torch(version) && !has_error(findings) &&
      std::ranges::any_of(contents.modules, uses_classes))
    findings.push_back({"torch-abi-mismatch", Severity::error,
                        fmt::format("the wheel is for torch {}, and this is {}", claim.torch.to_string(),
                                    target.torch_name()),
                        "it will load, but may crash: torch's C++ classes change between minor versions"});
}

void check_visual_cpp(const Contents& contents, Target& target, Findings& findings) {
  const Target::Library* runtime = target.os() == Os::windows ? target.find("msvcp140.dll") : nullptr;
  if (runtime == nullptr) append(findings, note_visual_cpp(contents));
  if (runtime == nullptr || runtime->place == Target::Place::package) return;
  for (const inspect::Module& module : contents.modules)
    if (module.needs.visual_cpp > runtime->linkage->linker_version)
      findings.push_back(
          {"msvc-runtime-too-old", Severity::warning,
           fmt::format("`{}` was built with Visual C++ {}, but `{}` is {}", printable(module.path),
                       module.needs.visual_cpp.to_string(), runtime->path,
                       runtime->linkage->linker_version.to_string()),
           "it can load and then crash; update that copy, which is found before the system's"});
}

// For what fails only under some condition, which `why` names.
Findings softened(Findings findings, std::string_view why) {
  for (Finding& finding : findings) {
    finding.severity = std::max(finding.severity, Severity::warning);
    finding.hint = fmt::format("{}; {}", why, finding.hint);
  }
  return findings;
}

void note_unread_modules(const Contents& contents, Findings& findings) {
  for (const inspect::Module& module : contents.modules)
    if (module.linkage.role == binary::Linkage::Role::unread &&
        includes({"x86_64", "aarch64"}, module.linkage.machine))
      findings.push_back({"check-not-run", Severity::warning,
                          fmt::format("the imports of `{}` were not checked", printable(module.path)),
                          "it has no section headers"});
}

// What came of loading each shared library for the target's system.
struct Loads {
  struct Variants {
    std::size_t count = 0;
    bool any_loads = false;
  };

  std::vector<std::pair<const inspect::Module*, LoadResult>> results;
  std::map<std::string, Variants> variants;  // by variant_key()
  bool any_loads_with_torch = false;
};

Loads load_all(const Contents& contents, Os os, Loader& loader) {
  Loads loads;
  for (const inspect::Module& module : contents.modules) {
    if (module.linkage.role != binary::Linkage::Role::library || module.os() != os) continue;
    const LoadResult& result = loads.results.emplace_back(&module, loader.load(module)).second;
    Loads::Variants& variants = loads.variants[inspect::variant_key(module)];
    ++variants.count;
    variants.any_loads |= result.loads();
    loads.any_loads_with_torch |= result.loads() && module.needs.torch != inspect::TorchUse::none;
  }
  return loads;
}

void check_imports(const Contents& contents, Target& target, const Strings& only, Findings& findings) {
  Loader loader(contents, target);
  const Loads loads = load_all(contents, target.os(), loader);
  std::set<std::string> unread;
  Strings passed_over;
  for (const auto& [module, result] : loads.results) {
    if (!only.empty() && !includes(only, module->path)) continue;
    const Loads::Variants& variants = loads.variants.at(inspect::variant_key(*module));
    const bool plug_in = module->needs.torch == inspect::TorchUse::none
                             ? contents.loads_libraries
                             : contents.loads_operators && loads.any_loads_with_torch;
    const Findings own = load_findings(contents, target, *module, result, plug_in || variants.count > 1);
    // Of builds for several runtimes, the package takes the one that loads. But `_sm80` and `_sm89` look
    // like such builds too, and where the libraries are all there, the package may well try both.
    if (result.loads() || !variants.any_loads)
      append(findings, own);
    else if (result.missing_libraries.empty())
      append(findings, softened(own, "another build of it does load"));
    else
      passed_over.push_back(module->path);
    unread.insert(result.unread_libraries.begin(), result.unread_libraries.end());
    if (!result.loads() || module->linkage.delayed.empty()) continue;
    append(findings, softened(load_findings(contents, target, *module, loader.load(*module, true), true),
                              "it loads, and fails at the first call into that DLL"));
  }
  if (!passed_over.empty())
    findings.push_back({"dll-not-found", Severity::note,
                        fmt::format("libraries are missing for {}", some_of(passed_over)),
                        "another build of each does load, and the package should choose that"});
  if (!unread.empty())
    findings.push_back(
        {"check-not-run", Severity::note,
         fmt::format("the imports from {} were not checked", some_of({unread.begin(), unread.end()})),
         "torch takes them from other packages; check against an environment that has those"});
}

}  // namespace

Findings check_against(const Contents& contents, Target& target, const Strings& only) {
  Findings findings;
  const bool has_tags = !contents.name.platform.empty();
  if (const auto finding = has_tags ? wrong_tags(contents, target) : no_library_fits(contents, target))
    findings.push_back(*finding);
  note_unread_modules(contents, findings);
  check_imports(contents, target, only, findings);
  check_torch_version(contents, target, findings);
  check_visual_cpp(contents, target, findings);
  return findings;
}

}  // namespace gpuwheel::verify
