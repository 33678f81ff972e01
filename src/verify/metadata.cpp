// The file's name and the metadata must tell one story.
#include <algorithm>

#include "io/simple_index.h"
#include "verify/checks.h"
#include "wheel/package_version.h"
#include "wheel/requirement.h"
#include "wheel/tags.h"

namespace gpuwheel::verify {
namespace {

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
    const auto platform = Platform::parse(tag.substr(tag.rfind('-') + 1));
    return platform ? std::optional(std::pair(platform->os, platform->cpu)) : std::nullopt;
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

void check_requirements(const Contents& contents, Findings& findings) {
  Strings invalid = wheel::requirements_of(contents.metadata);
  std::erase_if(invalid, [](const std::string& text) { return wheel::Requirement::parse(text).has_value(); });
  if (invalid.empty()) return;
  findings.push_back(
      {"invalid-requirement", Severity::error,
       fmt::format("METADATA requires {}, which pip refuses as not valid", some_of(invalid)),
       "correct it in the project; `gpuwheel retag --require` replaces a requirement on torch"});
}

}  // namespace

Findings check_metadata(const Contents& contents) {
  Findings findings;
  check_name_and_version(contents, findings);
  check_format_version(contents, findings);
  check_wheel_tags(contents, findings);
  check_requirements(contents, findings);
  return findings;
}

}  // namespace gpuwheel::verify
