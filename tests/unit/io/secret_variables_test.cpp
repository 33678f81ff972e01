#include "io/secret_variables.h"

#include <gtest/gtest.h>

namespace gpuwheel {
namespace {

TEST(SecretVariables, ACredentialIsKnownByItsNameOrItsValue) {
  for (const char* name : {"HF_TOKEN", "mytoken", "KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "CREDENTIALS",
                           "GH_PAT", "DB_PASS", "MY_APIKEY", "UV_INDEX_OURS_PASSWORD"})
    EXPECT_TRUE(is_credential(name, "1")) << name;
  for (const char* name : {"TOKENIZERS_PARALLELISM", "MONKEY", "KEYS_PER_BLOCK", "PATH", "PWD"})
    EXPECT_FALSE(is_credential(name, "1")) << name;
  EXPECT_TRUE(is_credential("HUB", "hf_abcdefghij0123456789ABCD"));
  EXPECT_TRUE(is_credential("PIP_INDEX_URL", "https://me:word@host/simple"));
  EXPECT_FALSE(is_credential("https_proxy", "http://me:word@host:3128"));
  EXPECT_FALSE(is_credential("VERSION_SUFFIX", "+cu130torch2.11"));
}

TEST(SecretVariables, OnlyAValueOfKnownMeaningIsShown) {
  EXPECT_EQ(mask_variable("CXXFLAGS", "-O2 -g0"), "-O2 -g0");
  EXPECT_EQ(mask_variable("FLASH_ATTN_CUDA_ARCHS", "80;120"), "80;120");
  EXPECT_EQ(mask_variable("MAMBA_FORCE_BUILD", "TRUE"), "TRUE");
  EXPECT_EQ(mask_variable("HTTPS_PROXY", "http://me:word@host"), "http://***@host");
  EXPECT_EQ(mask_variable("ANYTHING", "hunter2"), "***");
  EXPECT_EQ(mask_variable("DB_PASS", "1234"), "***");
  EXPECT_EQ(mask_variable("CMAKE_ARGS", "-DA=1 -DAPI_TOKEN=hunter2"), "***");
}

}  // namespace
}  // namespace gpuwheel
