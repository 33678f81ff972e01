gpuwheel_dependency(googletest HEADER gtest/gtest.h LIBRARY gtest DEBIAN libgtest-dev
  URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz)
gpuwheel_build_dependency(googletest INCLUDE googletest/include googletest SOURCES googletest/src/gtest-all.cc)

gpuwheel_executable(unit_tests)
gpuwheel_sources(unit_tests unit)
target_include_directories(unit_tests PRIVATE unit)
target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h>)
target_link_libraries(unit_tests PRIVATE dep::googletest)
# Optimising tests costs far more time than it saves.
target_compile_options(unit_tests PRIVATE $<IF:$<CXX_COMPILER_ID:MSVC>,/Od,-O0>)
add_test(NAME unit COMMAND unit_tests)
