// What is installed, as plain data. Surveying reads the machine; choosing (choice.h) reads only this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/version.h"
#include "toolchain/toolchain.h"

namespace gpuwheel::toolchain {

// The host compilers that a CUDA toolkit accepts. 0 is no limit.
struct HostLimits {
  int max_gcc = 0;
  int max_clang = 0;
  int min_msc_ver = 0;
  int max_msc_ver = 0;

  bool operator==(const HostLimits&) const = default;
};

struct CudaToolkit {
  Version version;  // 13.0.88
  Path root{};      // empty for a toolkit that is yet to be installed
  Path nvcc{};
  Path include{};
  Path libraries{};
  std::string origin{};  // how it was found: `CUDA_HOME`, `PATH`, `conda`, `pip`, `gpuwheel`, `system`
  HostLimits limits{};
  std::vector<int> sms{};  // what nvcc says that it compiles; empty when it did not say
  Strings missing_headers{};
  Strings missing_torch_headers{};
  Version clashing_glibc{};  // the oldest glibc that its headers cannot be compiled with; empty for none
};

struct VisualStudio {
  std::string name;  // Visual Studio Build Tools 2022
  Version version;   // 17.14.36
  Path root;
};

struct HostCompiler {
  enum class Kind { gcc, clang, msvc };
  Kind kind = Kind::gcc;
  Version version;  // for MSVC that of the toolset: 14.44.35207
  Path cxx{};
  Path cc{};
  std::string origin{};       // `CXX`, `CC`, `conda`, `PATH`, or the name of a Visual Studio
  Version glibc{};            // whose headers it compiles with; empty when unknown
  bool is_manylinux = false;  // see manylinux.h; it may be yet to be installed

  // MSVC only.
  Path studio{};       // its Visual Studio, if it has one
  Path portable{};     // or else the folder above VC/; both are empty for a toolset of the current shell
  Version min_cuda{};  // what its standard library asks for
  int min_clang = 0;

  bool is_msvc() const { return kind == Kind::msvc; }
  int msc_ver() const { return (version.major() + 5) * 100 + version.minor(); }
  std::string_view family() const {
    if (is_msvc()) return "MSVC";
    return kind == Kind::gcc ? "GCC" : "Clang";
  }
  std::string name() const { return fmt::format("{} {}", family(), version.to_string()); }
};

struct WindowsSdk {
  Version version;  // 10.0.26100.0
  Path root;
  Strings missing{};  // files that every build needs
  Path portable{};    // the portable MSVC that it lies in; empty for an installed SDK
};

struct RocmSdk {
  enum class Kind { system, hip_sdk, pip };
  Kind kind = Kind::system;
  Version version;  // of ROCm where it says so, else of HIP
  Path root{};
  Path hipcc{};
  Path clang_folder{};  // empty when hipcc finds the system's own
  int clang_major = 0;  // 0 when unknown
  Path bitcode{};
  std::string origin{};
  Strings packages{};      // for CMake's find_package
  Strings targets{};       // the GPUs that its compiler has device libraries for; empty when unknown
  Strings blas_targets{};  // the GPUs that its rocBLAS has kernels for; empty when unknown
  Strings missing_torch_headers{};

  std::string name() const {
    return fmt::format("{} {}", kind == Kind::hip_sdk ? "HIP SDK" : "ROCm", version.to_string());
  }
};

// Each list is in the order of preference, all else being equal.
struct Machine {
  Os os = host_os();
  std::vector<CudaToolkit> cuda{};
  std::vector<RocmSdk> rocm{};
  std::vector<HostCompiler> compilers{};
  std::vector<VisualStudio> studios{};
  std::vector<WindowsSdk> windows_sdks{};
  Path studio_installer{};  // setup.exe
  bool is_wine = false;     // where the Visual Studio Installer does not run
  Findings notes{};         // what a variable names, and is not there
};

// Looks for the compilers, and for the toolkits of the request's backend or of all backends.
enum class Scope { backend, everything };
Machine survey(const Request& request, Scope scope = Scope::backend);

}  // namespace gpuwheel::toolchain
