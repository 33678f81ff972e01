#include <algorithm>

#include "base/error.h"
#include "verify/checks.h"

namespace gpuwheel::verify {

Report verify_library(const Path& archive, const Options& options) {
  Contents contents;
  try {
    contents.modules = inspect::read_modules(archive);
  } catch (const Error& error) {
    return {.findings = {error.finding()}};
  }
  Report report{.findings = check_device_code(contents, options),
                .device_code = to_strings(codes_of(contents.modules))};
  append(report.findings, check_loading(contents, options));
  for (Finding& finding : report.findings)
    finding.message = replace_all(finding.message, "the wheel", "the archive");
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

}  // namespace gpuwheel::verify
