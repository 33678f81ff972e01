#include "steps/repair.h"

#include <gtest/gtest.h>

#include "io/staged.h"

namespace gpuwheel::steps {
namespace {

TEST(Repair, LeavesOutWhatAmdsTorchLoadsFromThePipSdk) {
  const TemporaryFolder packages;
  for (const char* file :
       {"torch/lib/c10_hip.dll", "_rocm_sdk_core/bin/amdhip64_7.dll", "_rocm_sdk_core/bin/hipcc.exe",
        "_rocm_sdk_core/lib/host-math/bin/rocm-openblas.dll", "_rocm_sdk_libraries_gfx1151/bin/hipblas.dll",
        "_rocm_sdk_devel/bin/hiptensor.dll"})
    write_file(packages.path() / file, "");
  EXPECT_EQ(libraries_of_torch(packages.path() / "torch", Os::windows),
            (Strings{"amdhip64*.dll", "amdhip64_7.dll", "c10_hip.dll", "hipblas.dll", "rocm-openblas.dll"}));
}

}  // namespace
}  // namespace gpuwheel::steps
