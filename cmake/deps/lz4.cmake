gpuwheel_dependency(lz4 HEADER lz4.h LIBRARY lz4 DEBIAN liblz4-dev
  URL https://github.com/lz4/lz4/archive/refs/tags/v1.9.4.tar.gz)
gpuwheel_build_dependency(lz4 INCLUDE lib SOURCES lib/lz4.c)
target_link_libraries(gpuwheel_core PRIVATE dep::lz4)
