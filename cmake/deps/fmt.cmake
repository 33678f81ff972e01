gpuwheel_dependency(fmt HEADER fmt/format.h LIBRARY fmt DEBIAN libfmt-dev
  URL https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz)
gpuwheel_build_dependency(fmt INCLUDE include SOURCES src/format.cc)
target_link_libraries(gpuwheel_core PUBLIC dep::fmt)
