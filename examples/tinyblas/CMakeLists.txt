cmake_minimum_required(VERSION 3.24)
project(tinyblas VERSION 1.2.0 LANGUAGES CXX CUDA)

add_library(tinyblas SHARED tinyblas.cu)
target_include_directories(tinyblas INTERFACE $<INSTALL_INTERFACE:include>)
set_target_properties(tinyblas PROPERTIES SOVERSION 1 PUBLIC_HEADER tinyblas.h)

install(TARGETS tinyblas EXPORT tinyblas)
install(EXPORT tinyblas NAMESPACE tinyblas:: FILE tinyblas-config.cmake DESTINATION lib/cmake/tinyblas)
