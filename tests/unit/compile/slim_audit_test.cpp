#include "compile/slim_audit.h"

#include <gtest/gtest.h>

#include "io/staged.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

std::string ptx_difference(const std::string& slim, const std::string& whole) {
  const std::string head = ".version 9.0\n.target sm_90\n.address_size 64\n\n";
  const TemporaryFolder slim_folder;
  const TemporaryFolder whole_folder;
  write_file(slim_folder.path() / "k.ptx", head + slim);
  write_file(whole_folder.path() / "k.ptx", head + whole);
  return difference_in_device_code(slim_folder.path(), whole_folder.path());
}

// nvcc writes the negation of a half in this way, with a closing brace at the start of a line.
std::string ptx_kernel(const std::string& name, int place, const std::string& rest) {
  return fmt::format(
      ".visible .entry {0}(\n\t.param .u64 {0}_param_0\n)\n{{\n\tmul.f32 %f1, %f2, %f3;\n"
      "\t{{neg.f16 %rs1,%rs2;\n}}\n{2}$L__BB{1}_2:\n\tret;\n\n}}\n",
      name, place, rest);
}

TEST(SlimAudit, KernelsWithInlineAssemblyMayComeInAnyOrder) {
  const std::string first = "\tmul.f32 %f4, %f1, %f1;\n";
  const std::string second = "\tmul.f32 %f5, %f1, %f2;\n";
  EXPECT_EQ(ptx_difference(ptx_kernel("a", 0, first) + ptx_kernel("b", 1, second),
                           ptx_kernel("b", 0, second) + ptx_kernel("a", 1, first)),
            "");
}

TEST(SlimAudit, TheOrderOfInstructionsAfterInlineAssemblyCounts) {
  const std::string load = "\tld.global.f32 %f1, [%rd1];\n";
  const std::string store = "\tst.global.f32 [%rd1], %f2;\n";
  EXPECT_TRUE(contains(ptx_difference(ptx_kernel("a", 0, load + store), ptx_kernel("a", 0, store + load)),
                       ".entry a "));
}

TEST(SlimAudit, ADeclarationEndsAtItsSemicolon) {
  const std::string declared =
      ".func (.param .b64 func_retval0) power\n(\n\t.param .b64 power_param_0\n)\n;\n";
  const std::string unused = ".global .align 1 .b8 _ZN12_INTERNAL_014swapE[1];\n";
  EXPECT_EQ(ptx_difference(declared + ptx_kernel("a", 0, ""), declared + unused + ptx_kernel("a", 0, "")),
            "");
}

TEST(SlimAudit, AVariableCountsByItsValueAndNotByItsNumber) {
  const auto program = [](int number, int letter) {
    return fmt::format(
               ".global .align 1 .b8 $str${0}[2] = {{{1}, 0}};\n"
               ".global .align 8 .u64 names[1] = {{generic($str${0})}};\n",
               number, letter) +
           ptx_kernel("a", 0, fmt::format("\tmov.u64 %rd1, $str${};\n", number));
  };
  EXPECT_EQ(ptx_difference(program(1, 97), program(7, 97)), "");
  EXPECT_NE(ptx_difference(program(1, 97), program(1, 98)), "");
}

TEST(SlimAudit, DebugSectionsDoNotCount) {
  const std::string section = "\t.section\t.debug_str\n\t{\n$L__info_string0:\n.b8 95,90,0\n\n\t}\n";
  EXPECT_EQ(ptx_difference(ptx_kernel("a", 0, ""), ptx_kernel("a", 0, "") + section), "");
}

}  // namespace
}  // namespace gpuwheel::compile
