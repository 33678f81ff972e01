// The file's name, the metadata and the binaries must tell one story.
#include <algorithm>

#include "io/simple_index.h"
#include "verify/checks.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::verify {
namespace {

Version pinned_torch(const Contents& contents) {
  const std::string specifiers = wheel::torch_specifiers(contents.metadata);
  if (!contains(specifiers, "==")) return {};
  const Version pin = Version::leading(trim(specifiers.substr(specifiers.rfind("==") + 2)));
  return pin.size() > 1 ? pin : Version{};
}

void check_format_version(const Contents& contents, Findings& findings) {
  const std::string version = contents.wheel_file.value("Wheel-Version");
  if (Version::leading(version).major() == 1) return;
  findings.push_back(
      {"wheel-version-mismatch", Severity::error,
       fmt::format("WHEEL has {}, which installers refuse",
                   version.empty() ? "no Wheel-Version" : "Wheel-Version " + printable(version)),
       "pack it with `wheel pack`, or build it again"});
}

void check_name_and_version(const Contents& contents, Findings& findings) {
  const wheel::WheelName& name = contents.name;
  const std::string project = normal_project_name(name.distribution);
  const auto version = wheel::PackageVersion::parse(name.version);
  const auto differs = [&](std::string_view where, std::string_view other, const std::string& hint) {
    findings.push_back({"wheel-version-mismatch", Severity::error,
                        fmt::format("the file's name says {} {}, but {} says {}", name.distribution,
                                    name.version, where, printable(other)),
                        hint});
  };
  const std::string retag =
      "pip refuses it from an index; `gpuwheel retag WHEEL` writes the name's version into it";
  const std::string stated = contents.metadata.value("Name");
  const std::string stem = contents.dist_info.substr(0, contents.dist_info.rfind('.'));
  const std::size_t dash = std::min(stem.rfind('-'), stem.size());
  if (normal_project_name(stated) != project)
    differs("METADATA", stated, "give the file its first name back");
  else if (wheel::PackageVersion::parse(contents.metadata.value("Version")) != version)
    differs("METADATA", contents.metadata.value("Version"), retag);
  else if (normal_project_name(stem.substr(0, dash)) != project ||
           wheel::PackageVersion::parse(stem.substr(std::min(dash + 1, stem.size()))) != version)
    differs("its folder", contents.dist_info, retag);
}

// Installers go by the file's name alone, and many published wheels were renamed from `linux` to `manylinux`.
void check_wheel_tags(const Contents& contents, Findings& findings) {
  Strings stated;
  for (const std::string& tag : contents.wheel_file.values("Tag"))
    if (const auto parsed = wheel::WheelName::parse(fmt::format("a-1-{}.whl", tag));
        parsed && stated.size() < 1000)
      for (const std::string& one : parsed->tags()) stated.push_back(one);
  const Strings named = contents.name.tags();
  if (std::ranges::all_of(named, [&](const std::string& tag) { return includes(stated, tag); })) return;
  const auto system_of = [](const std::string& tag) {
    const auto platform = wheel::Platform::parse(tag.substr(tag.rfind('-') + 1));
    return platform ? std::optional(std::pair(platform->os, platform->machine)) : std::nullopt;
  };
  const auto python_of = [](const std::string& tag) { return tag.substr(0, tag.rfind('-')); };
  const auto clashes = [&](const std::string& tag) {
    const std::string& ours = named.front();
    const bool both_exact = !contains(tag + ours, "-abi3-") && !contains(tag + ours, "-none-");
    return (system_of(tag) && system_of(ours) && system_of(tag) != system_of(ours)) ||
           (both_exact && python_of(tag) != python_of(ours));
  };
  const bool fault = !stated.empty() && std::ranges::all_of(stated, clashes);
  findings.push_back({"wheel-wrong-platform", fault ? Severity::error : Severity::warning,
                      fmt::format("the file's name has the tag {}, but WHEEL has {}", some_of(named),
                                  stated.empty() ? "none" : some_of(stated)),
                      "the file was renamed; `wheel tags` changes both"});
}

// The mismatch is certain only when no binary fits: some wheels hold a library for each runtime.
void check_label_runtime(const Contents& contents, Findings& findings) {
  const Backend& claimed = *contents.label.backend;
  const inspect::Module* odd = nullptr;
  bool any_fits = false;
  for (const inspect::Module& module : contents.modules) {
    const std::optional<Backend>& runtime = module.needs.runtime;
    if (!runtime || !module.is_loaded()) continue;
    // After 7, ROCm's releases and HIP's library are numbered apart.
    const bool comparable = !claimed.version.empty() && (claimed.is_cuda() || claimed.version.major() <= 7);
    const bool fits =
        runtime->kind == claimed.kind && (!comparable || runtime->version.major() == claimed.version.major());
    any_fits |= fits;
    if (!fits && odd == nullptr) odd = &module;
  }
  const auto mismatch = [&](Severity severity, const inspect::Module& module, const std::string& fact) {
    findings.push_back(
        {"label-mismatch", severity,
         fmt::format("the label says {}, but `{}` {}", wheel::describe(claimed), printable(module.path),
                     fact),
         "build with the toolkit that the label names, or mend the label with `gpuwheel retag`"});
  };
  if (odd != nullptr)
    mismatch(any_fits ? Severity::warning : Severity::error, *odd,
             "needs the runtime of " + wheel::describe(*odd->needs.runtime));
  if (odd != nullptr || any_fits || !claimed.is_cuda() || claimed.version.empty() || contents.modules.empty())
    return;
  // With the runtime linked in, the device code still shows the toolkit.
  const inspect::Module& newest = *std::ranges::max_element(contents.modules, {}, &inspect::Module::toolkit);
  const int major = newest.toolkit.major();
  if (major != 0 && major != claimed.version.major())
    mismatch(major > claimed.version.major() ? Severity::error : Severity::warning, newest,
             "holds code from CUDA " + newest.toolkit.to_string());
}

void check_label_abi(const Contents& contents, Findings& findings) {
  for (const inspect::Module& module : contents.modules) {
    const std::optional<bool> abi = module.needs.cxx11abi;
    if (module.needs.torch != inspect::TorchUse::full || !abi || abi == contents.label.cxx11abi) continue;
    findings.push_back({"label-mismatch", Severity::error,
                        fmt::format("`{}` uses the {} string ABI, and the label says the other",
                                    printable(module.path), *abi ? "C++11" : "old"),
                        "mend the label with `gpuwheel retag`"});
    return;
  }
}

// An installer would replace the torch that the label asks for.
void check_label_pin(const Contents& contents, Findings& findings) {
  if (const Version pin = pinned_torch(contents); !pin.empty() && !contents.label.fits_torch(pin))
    findings.push_back({"label-mismatch", Severity::warning,
                        fmt::format("the label says torch {}, but METADATA requires {}",
                                    contents.label.torch.to_string(), pin.to_string()),
                        "mend one of them with `gpuwheel retag --local` or `--require`"});
}

}  // namespace

wheel::Label torch_claim(const Contents& contents) {
  wheel::Label label = contents.label;
  if (label.torch.empty()) label.torch = pinned_torch(contents);
  return label;
}

Findings check_metadata(const Contents& contents) {
  Findings findings;
  check_name_and_version(contents, findings);
  check_format_version(contents, findings);
  check_wheel_tags(contents, findings);
  return findings;
}

Findings check_label(const Contents& contents) {
  Findings findings;
  if (contents.label.backend) check_label_runtime(contents, findings);
  if (contents.label.cxx11abi) check_label_abi(contents, findings);
  check_label_pin(contents, findings);
  return findings;
}

}  // namespace gpuwheel::verify
