cmake_minimum_required(VERSION 3.24)
project(cmake_extension LANGUAGES CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)

find_package(Torch REQUIRED)
find_package(CUDAToolkit REQUIRED)
# TorchConfig.cmake of a CPU build leaves this library out.
find_library(c10_cuda c10_cuda PATHS "${TORCH_INSTALL_PREFIX}/lib" REQUIRED)

add_library(operators MODULE total.cu)
target_link_libraries(operators PRIVATE ${TORCH_LIBRARIES} ${c10_cuda} CUDA::cudart)
install(TARGETS operators DESTINATION cmake_extension)
