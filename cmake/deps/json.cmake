gpuwheel_dependency(json HEADER nlohmann/json.hpp DEBIAN nlohmann-json3-dev
  URL https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz)
gpuwheel_build_dependency(json INCLUDE include)
target_link_libraries(gpuwheel_core PRIVATE dep::json)
