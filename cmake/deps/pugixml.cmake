gpuwheel_dependency(pugixml HEADER pugixml.hpp LIBRARY pugixml DEBIAN libpugixml-dev
  URL https://github.com/zeux/pugixml/archive/refs/tags/v1.13.tar.gz)
gpuwheel_build_dependency(pugixml INCLUDE src SOURCES src/pugixml.cpp)
target_link_libraries(gpuwheel_core PRIVATE dep::pugixml)
