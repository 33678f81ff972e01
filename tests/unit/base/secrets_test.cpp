#include "base/secrets.h"

#include <gtest/gtest.h>

namespace gpuwheel {
namespace {

TEST(Secrets, AreMaskedInEveryUrlOfAText) {
  EXPECT_EQ(mask_urls("git+https://me:p@ss@host/a@v1"), "git+https://***@host/a@v1");
  EXPECT_EQ(mask_urls("--index 'https://host/s?sig=1' -v me@host"),
            "--index 'https://host/s?***' -v me@host");
  EXPECT_EQ(mask_urls("http://a:1@x/,http://b:2@y/?k=3 why?"), "http://***@x/,http://***@y/?*** why?");
  EXPECT_EQ(mask_urls("://"), "://");
}

TEST(Secrets, AreKnownByTheNameOfTheirVariable) {
  for (const char* name : {"HF_TOKEN", "mytoken", "KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "CREDENTIALS"})
    EXPECT_EQ(mask_variable(name, "1"), "***") << name;
  for (const char* name : {"TOKENIZERS_PARALLELISM", "MONKEY", "KEYS_PER_BLOCK"})
    EXPECT_EQ(mask_variable(name, "1"), "1") << name;
}

}  // namespace
}  // namespace gpuwheel
