#include "publish/archive_check.h"

namespace gpuwheel::publish {
namespace {

// As in `magma_2.5.4_cuda126_release.7z`, or `tiny-1.0-linux-rocm7.2-release.zip`.
std::optional<Backend::Kind> backend_in_name(const std::string& name) {
  for (const std::string& part : split(name, "_-+.")) {
    std::string_view version = part;
    const bool rocm = consume(version, "rocm");
    if ((rocm || consume(version, "cuda") || consume(version, "cu")) && all_digits(version))
      return rocm ? Backend::Kind::rocm : Backend::Kind::cuda;
  }
  return std::nullopt;
}

}  // namespace

verify::Report check_archive(const Path& path, bool expect_device_code) {
  // Debug builds of libraries are published on purpose.
  verify::Report report =
      verify::verify_library(path, {.require_device_code = expect_device_code,
                                    .backend = backend_in_name(lower(path.filename().string())),
                                    .debug = true});
  for (Finding& finding : report.findings)
    if (finding.severity == Severity::error && finding.hint.empty())
      finding.hint = "build it again; to publish it unchecked, name it and pass --no-archive-check";
  return report;
}

}  // namespace gpuwheel::publish
