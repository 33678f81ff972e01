#include "slim/instances.h"

#include <gtest/gtest.h>

namespace gpuwheel::slim {
namespace {

std::string stub_with(std::string_view calls) {
  return fmt::format(
      "static void callback( void **__T0) {{  __nv_dummy_param_ref(__T0); {} }}\n"
      "static void all(void) {{  __cudaRegisterBinary(callback);  }}\n",
      calls);
}

TEST(SlimInstances, NamesEachInstanceOfAKernelOrVariableInTheOrderOfTheirSymbols) {
  const std::optional<Instances> found = instances_in(
      stub_with("__cudaRegisterEntry(__T0, ((void ( *)(int))_NV_ANON_NAMESPACE::t<__nv_bfloat16, (bool)1> ), "
                "_Z1t, (-1));"
                "__cudaRegisterEntry(__T0, ((void ( *)(int *))plain), _Z5plainPi, (-1));"
                "__cudaRegisterVariable(__T0, __shadow_var(sv,::sv), 0, 4UL, 0, 0);"
                "__cudaRegisterVariable(__T0, __shadow_var(_Z1a,(::a<int, 2> )), 0, 4UL, 0, 0);"));
  ASSERT_TRUE(found);
  const Instances instances = found.value_or(Instances());
  EXPECT_EQ(instances.symbols, (Strings{"_Z1a", "_Z1t"}));
  EXPECT_TRUE(instances.function.ends_with(
      "{\n(void)&(::a<int, 2> );\n(void)((void ( *)(int))t<__nv_bfloat16, (bool)1> );\n}\n"))
      << instances.function;
}

TEST(SlimInstances, GivesUpOnALambdaOrAnUnknownStub) {
  EXPECT_FALSE(instances_in(
      stub_with("__cudaRegisterEntry(__T0, ((void ( *)(int))k<__nv_dl_wrapper_t<int> > ), _Z1k, (-1));")));
  EXPECT_FALSE(instances_in(stub_with("__cudaRegisterEntry(__T0);")));
  EXPECT_FALSE(instances_in(stub_with("__cudaRegisterEntry(__T0, (")));
  EXPECT_FALSE(instances_in("int main() {}"));
}

}  // namespace
}  // namespace gpuwheel::slim
