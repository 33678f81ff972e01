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

}  // namespace
}  // namespace gpuwheel
