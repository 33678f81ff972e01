// What fits what, from data/compatibility.toml. What an installed tool reports beats the table.
#pragma once

#include <optional>
#include <vector>

#include "base/os.h"
#include "base/value.h"
#include "model/arch.h"
#include "model/backend.h"
#include "model/platform.h"
#include "model/version.h"

namespace gpuwheel {

// The official wheels of one torch minor version.
struct TorchFacts {
  Version series;
  std::vector<Version> releases;
  std::vector<Backend> backends;  // on Linux, `cpu` included
  std::vector<Backend> windows_backends;
  std::vector<PythonVersion> pythons;
  std::vector<PythonVersion> windows_pythons;
  Backend pypi;  // of the Linux wheel in the default index; the Windows one is `cpu`
  std::vector<PythonVersion> not_on_pypi;
  std::vector<Backend> unconfirmed_backends;  // on Linux
  Value table;                                // the whole entry

  const std::vector<Backend>& backends_on(Os os) const {
    return os == Os::windows ? windows_backends : backends;
  }
  const std::vector<PythonVersion>& pythons_on(Os os) const {
    return os == Os::windows ? windows_pythons : pythons;
  }
  // Without the Pythons that were dropped before `release`.
  std::vector<PythonVersion> pythons_of(const Version& release, Os os) const;
  std::vector<Backend> backends_for(const Platform& target) const;
  // The backend of the wheel in the default index.
  Backend default_backend(const Platform& target) const;
};

struct CudaFacts {
  Version version;
  Archs targets;    // each `a` and `f` form is an entry
  int max_gcc = 0;  // 0 where unknown
  int max_clang = 0;
  int min_msc_ver = 0;
  int max_msc_ver = 0;
  Version linux_driver;
  Version windows_driver;
};

// AMD's own torch wheels for Windows, of one ROCm release.
struct AmdWindowsFacts {
  Backend backend;
  std::vector<Version> torch;  // releases, or whole series
  std::vector<PythonVersion> pythons;
  Archs archs;
  std::string index;  // either `index` or `links` is set
  std::string links;
  bool confirmed = true;
};

struct Compatibility {
  std::vector<TorchFacts> torch;  // oldest first
  std::vector<CudaFacts> cuda;
  std::vector<AmdWindowsFacts> amd_windows;
  Value table;

  static Compatibility from(const Value& data);
  // By the first two parts; null for a version that the table lacks.
  const TorchFacts* find_torch(const Version& version) const;
  const CudaFacts* find_cuda(const Version& version) const;

  // The architectures inside the official build. A newer torch counts as the newest known one.
  Archs official_archs(const Version& torch_version, const Backend& backend,
                       std::string_view cpu = "x86_64") const;
  // What this torch takes in TORCH_CUDA_ARCH_LIST.
  Archs accepted_archs(const Version& torch_version) const;
  // `torch._C._GLIBCXX_USE_CXX11_ABI` of the official build.
  bool official_cxx11abi(const Version& torch_version, const Backend& backend, Os os) const;
  // The glibc that the official Linux build needs.
  Version official_glibc(const Version& torch_version, const Backend& backend) const;
};

}  // namespace gpuwheel
