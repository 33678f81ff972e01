#include "publish/archive_check.h"

#include <algorithm>
#include <vector>

#include "io/byte_source.h"
#include "verify/verify.h"

namespace gpuwheel::publish {
namespace {

struct ArchiveFormat {
  std::string_view suffix;
  std::string_view signature;
};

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

Findings check_archive(const Path& path, bool expect_device_code) {
  const std::vector<ArchiveFormat> archive_formats{
      {".7z", "7z\xBC\xAF\x27\x1C"}, {".zip", "PK"}, {".tar.zst", "\x28\xB5\x2F\xFD"}};
  const std::string name = lower(path.filename().string());
  const auto format = std::ranges::find_if(
      archive_formats, [&](const ArchiveFormat& one) { return name.ends_with(one.suffix); });
  if (format == archive_formats.end()) return {};
  // It may be a self-extracting or an encrypted one.
  if (FileSource(path).read_up_to(0, format->signature.size()) != format->signature)
    return {{"check-not-run", Severity::warning,
             fmt::format("it was not checked, because it does not begin as a {} does", format->suffix)}};
  // Debug builds of libraries are published on purpose.
  Findings findings =
      verify::verify_library(
          path, {.require_device_code = expect_device_code, .backend = backend_in_name(name), .debug = true})
          .findings;
  for (Finding& finding : findings) {
    // The name may only say which toolkit its headers or host code are for.
    if (finding.id == "no-device-code" && finding.severity == Severity::error)
      finding.severity = Severity::warning;
    if (finding.severity == Severity::error && finding.hint.empty())
      finding.hint = "build it again; if other programs can read it, pass --no-archive-check";
  }
  return findings;
}

}  // namespace gpuwheel::publish
