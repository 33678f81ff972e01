gpuwheel_dependency(tomlplusplus HEADER toml++/toml.h DEBIAN libtomlplusplus-dev
  URL https://github.com/marzer/tomlplusplus/archive/refs/tags/v3.3.0.tar.gz)
gpuwheel_build_dependency(tomlplusplus INCLUDE include)
target_link_libraries(gpuwheel_core PRIVATE dep::tomlplusplus)
