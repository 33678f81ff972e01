// The id of a finding, such as `cuda-not-found`. Scripts rely on ids, so an id in the code is checked against
// the list below while it compiles. The causes of failed builds and the fixes have further ids, which are
// data: see data/causes/ and data/fixes/.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace gpuwheel {

constexpr auto finding_ids = std::to_array<std::string_view>({
    "access-denied",
    "arch-by-flag",
    "arch-list-empty",
    "arch-merged",
    "arch-missing",
    "arch-too-old-for-source",
    "arch-unsupported-by-toolkit",
    "artifact-outdated",
    "artifact-refused",
    "budget-not-shared",
    "build-run-path",
    "cache-audit",
    "cache-not-written",
    "check-not-run",
    "cmake-too-new-or-old",
    "command-line-too-long",
    "compiler-variable-ignored",
    "configuration",
    "conflict",
    "credential-withheld",
    "cuda-component-missing",
    "cuda-not-found",
    "cuda-torch-mismatch",
    "cuda-unknown",
    "cuda-vs-integration-missing",
    "cxx-standard-too-old",
    "cxx11-abi-mismatch",
    "damaged-wheel",
    "default-archs",
    "dependency-failed",
    "disk-full",
    "distutils-use-sdk-unset",
    "dll-not-found",
    "driver-stub",
    "driver-too-old",
    "git-unreadable",
    "glibc-too-new",
    "glibc-too-old",
    "gpu-emulated",
    "gpu-unknown",
    "home-not-writable",
    "host-compiler-not-found",
    "host-compiler-too-new",
    "host-compiler-too-old",
    "import-failed",
    "import-not-finished",
    "invalid-requirement",
    "job-limit",
    "kernel-missing",
    "label-mismatch",
    "large-file-left-out",
    "libstdcxx-too-old",
    "load-not-run",
    "module-name-mismatch",
    "msvc-env-not-activated",
    "msvc-license-refused",
    "msvc-not-found",
    "msvc-runtime-too-old",
    "msvc-stl-needs-newer-cuda",
    "msvc-wrong-host-arch",
    "network-failure",
    "newer-than-table",
    "ninja-missing",
    "no-cells",
    "no-conditional-writes",
    "no-device-code",
    "no-kernel-image",
    "no-module-entry-point",
    "not-compared",
    "not-published",
    "out-of-memory",
    "over-memory-budget",
    "path-too-long",
    "process-crashed",
    "project-archs",
    "python-dev-files-missing",
    "record-mismatch",
    "rocm-arch-unsupported",
    "rocm-not-found",
    "rocm-package-missing",
    "self-test-failed",
    "shard-ended-early",
    "shared-cache-unreachable",
    "space-in-path",
    "submodule-missing",
    "test-failed",
    "text-encoding",
    "time-limit",
    "torch-abi-mismatch",
    "torch-cpu-only",
    "torch-missing-in-build-env",
    "torch-requirement-ignored",
    "torch-unknown",
    "unconfirmed-build",
    "unknown",
    "unresolved-symbol-at-link",
    "unsafe-path",
    "untrusted-certificate",
    "uv-missing",
    "version-unchanged",
    "version-unknown",
    "wheel-version-mismatch",
    "wheel-wrong-platform",
    "windows-sdk-missing",
    "wine-not-ready",
    "yanked",
});

// Never defined. A compiler's error that names this function means that an id is missing from the list.
void finding_id_is_not_listed();

class FindingId {
 public:
  // For a failure that has no id of its own.
  constexpr FindingId() = default;
  consteval FindingId(const char* name) : name_(name) {  // NOLINT(google-explicit-constructor)
    if (std::ranges::find(finding_ids, name_) == finding_ids.end()) finding_id_is_not_listed();
  }
  // For an id from a data file or a stored record, which may be any text.
  static FindingId from_data(std::string_view name);

  std::string_view name() const { return name_; }
  bool is_known() const { return *this != FindingId(); }
  auto operator<=>(const FindingId&) const = default;

 private:
  std::string_view name_ = "unknown";
};

}  // namespace gpuwheel
