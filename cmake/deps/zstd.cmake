gpuwheel_dependency(zstd HEADER zstd.h LIBRARY zstd DEBIAN libzstd-dev
  URL https://github.com/facebook/zstd/archive/refs/tags/v1.5.4.tar.gz)
gpuwheel_build_dependency(zstd INCLUDE lib SOURCES lib/common/*.c lib/compress/*.c lib/decompress/*.c
  DEFINE ZSTD_DISABLE_ASM)
target_link_libraries(gpuwheel_core PRIVATE dep::zstd)
