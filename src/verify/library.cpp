#include <algorithm>

#include "base/error.h"
#include "io/archive.h"
#include "verify/checks.h"

namespace gpuwheel::verify {

Report verify_library(const Path& archive, const Options& options) {
  std::optional<Target> target;
  if (!options.against.empty()) target.emplace(options.against);
  Contents contents;
  try {
    contents.modules = inspect::read_modules(archive, {binary::Depth::kernels, target.has_value()});
  } catch (const Error& error) {
    return {.findings = {error.finding()}};
  }
  Report report{.findings = check_device_code(contents, options),
                .device_code = to_strings(codes_of(contents.modules))};
  append(report.findings, check_loading(contents, options));
  if (target) append(report.findings, check_against(contents, *target));
  for (Finding& finding : report.findings)
    finding.message =
        replace_all(finding.message, "the wheel", is_archive_name(archive) ? "the archive" : "the file");
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

}  // namespace gpuwheel::verify
