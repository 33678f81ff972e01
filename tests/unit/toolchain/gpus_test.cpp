#include "toolchain/gpus.h"

#include <gtest/gtest.h>

#include "io/staged.h"

namespace gpuwheel::toolchain {
namespace {

Strings gpu_lines(const std::vector<Gpu>& gpus) {
  Strings lines;
  for (const Gpu& gpu : gpus) lines.push_back(gpu.arch.to_string() + " " + gpu.name);
  return lines;
}

TEST(MachineGpus, ReadsNvidiaSmiOfNewAndOldDrivers) {
  const MachineGpus machine =
      read_nvidia_smi("NVIDIA H100 80GB HBM3, 580.65.06, 9.0\r\nTesla V100-SXM2-16GB, 580.65.06, [N/A]\r\n");
  EXPECT_EQ(gpu_lines(machine.gpus), (Strings{"9.0 NVIDIA H100 80GB HBM3", "7.0 Tesla V100-SXM2-16GB"}));
  EXPECT_EQ(machine.nvidia_driver, (Version{580, 65, 6}));
  EXPECT_EQ(gpu_lines(read_nvidia_smi("Tesla T4, 470.82\n").gpus), Strings{"7.5 Tesla T4"});
  EXPECT_TRUE(read_nvidia_smi("No devices were found\n").gpus.empty());
}

TEST(MachineGpus, ReadsEachAmdTool) {
  EXPECT_EQ(
      gpu_lines(read_amd_tool("device#  0\r\nName:   AMD Radeon RX 7900 XTX\r\ngcnArchName:  gfx1100\r\n")),
      Strings{"gfx1100 AMD Radeon RX 7900 XTX"});
  EXPECT_EQ(
      gpu_lines(read_amd_tool("  Name:  AMD EPYC\n  Marketing Name:  AMD EPYC\n  Name:  gfx90a\n"
                              "  Marketing Name:  MI210\n    Name:  amdgcn-amd-amdhsa--gfx90a:xnack-\n")),
      Strings{"gfx90a MI210"});
  EXPECT_EQ(gpu_lines(read_amd_tool("gfx1036\ngfx1201\n")), (Strings{"gfx1036 ", "gfx1201 "}));
}

TEST(MachineGpus, ReadsTheKernelsTopology) {
  const TemporaryFolder nodes;
  write_file(nodes.path() / "0/properties", "cpu_cores_count 16\ngfx_target_version 0\n");
  write_file(nodes.path() / "1/properties", "simd_count 416\ngfx_target_version 90010\n");
  write_file(nodes.path() / "2/properties", "gfx_target_version 110501\n");
  create_folder(nodes.path() / "3");
  EXPECT_EQ(gpu_lines(read_kfd_nodes(nodes.path())), (Strings{"gfx90a ", "gfx1151 "}));
}

}  // namespace
}  // namespace gpuwheel::toolchain
