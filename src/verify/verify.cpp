#include "verify/verify.h"

#include <algorithm>

#include "base/error.h"
#include "io/archive.h"
#include "io/placeholder.h"
#include "verify/checks.h"

namespace gpuwheel::verify {
namespace {

inspect::ReadOptions reading_for(const Options& options) {
  return {options.strict ? binary::Depth::all_kernels : binary::Depth::kernels, !options.against.empty()};
}

}  // namespace

bool is_extension_module(const inspect::Module& module) {
  const std::string name = module.file_name();
  return module.is_loaded() &&
         (name.ends_with(".pyd") || contains(name, ".cpython-") || name.ends_with(".abi3.so"));
}

std::string some_of(const Strings& names, std::uint64_t total) {
  Strings shown;
  for (const std::string& name : names)
    if (shown.size() < 3) shown.push_back(fmt::format("`{}`", printable(name)));
  if (total > shown.size()) shown.push_back(fmt::format("{} more", total - shown.size()));
  return join_words(shown, "and");
}

Report verify_wheel(const Path& wheel, const Options& options) {
  std::optional<Target> target;
  if (!options.against.empty()) target.emplace(options.against);
  Contents contents;
  try {
    contents = read_contents(wheel, reading_for(options));
  } catch (const Error& error) {
    const FindingId id = error.id().is_known() ? error.id() : FindingId("record-mismatch");
    return {
        .findings = {Error("the wheel cannot be read", error.message(), error.hint()).with_id(id).finding()}};
  }
  Report report{.findings = contents.faults,
                .device_code = to_strings(codes_of(contents.modules)),
                .packages = packages_of(contents),
                .requirements = wheel::requirements_of(contents.metadata)};
  append(report.findings, check_metadata(contents));
  append(report.findings, check_label(contents, options));
  append(report.findings, check_module_names(contents, options));
  append(report.findings, check_device_code(contents, options));
  append(report.findings, check_portability(contents, options));
  if (target) append(report.findings, check_against(contents, *target));
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  for (const inspect::Module& module : contents.modules)
    if (module.linkage.role == binary::Linkage::Role::library) report.binaries.push_back(module.path);
  return report;
}

Findings resolve_imports(const Path& wheel, const Path& against, const Strings& binaries) {
  Target target(against);
  return check_against(read_contents(wheel, {binary::Depth::linkage, true}), target, binaries);
}

Report verify_library(const Path& archive, const Options& options) {
  std::optional<Target> target;
  if (!options.against.empty()) target.emplace(options.against);
  Contents contents;
  contents.subject = is_archive_name(archive) ? "the archive" : "the file";
  try {
    if (is_file(archive)) {
      FileSource file(archive);
      refuse_placeholder(file);
    }
    contents.modules = inspect::read_modules(archive, reading_for(options));
  } catch (const Error& error) {
    return {.findings = {error.finding()}};
  }
  Report report{.findings = check_device_code(contents, options),
                .device_code = to_strings(codes_of(contents.modules))};
  append(report.findings, check_loading(contents, options));
  if (target) append(report.findings, check_against(contents, *target));
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  for (const inspect::Module& module : contents.modules) report.binaries.push_back(module.path);
  return report;
}

}  // namespace gpuwheel::verify
