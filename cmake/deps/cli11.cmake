gpuwheel_dependency(cli11 HEADER CLI/CLI.hpp DEBIAN libcli11-dev
  URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz)
gpuwheel_build_dependency(cli11 INCLUDE include)
target_link_libraries(gpuwheel_core PRIVATE dep::cli11)
