cmake_minimum_required(VERSION 3.21)
project(hip-scale VERSION 1.0.0 LANGUAGES NONE)

# hipcc is called directly, because the HIP SDK for Windows lacks what CMake's HIP language needs.
find_program(HIPCC NAMES hipcc hipcc.bat HINTS "$ENV{ROCM_PATH}/bin" REQUIRED)
set(GPU_TARGETS gfx1030 CACHE STRING "The GPUs to compile for")
list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE targets)

if(WIN32)
  set(library scale.dll)
  set(options -fms-runtime-lib=dll)
  install(FILES "${PROJECT_BINARY_DIR}/scale.dll" DESTINATION bin)
  install(FILES "${PROJECT_BINARY_DIR}/scale.lib" DESTINATION lib)
else()
  set(library libscale.so)
  set(options -fPIC)
  install(FILES "${PROJECT_BINARY_DIR}/libscale.so" DESTINATION lib)
endif()
install(FILES scale.h DESTINATION include)

add_custom_command(OUTPUT ${library}
  COMMAND "${HIPCC}" ${targets} ${options} $<IF:$<CONFIG:Debug>,-O1,-O3> -DSCALE_BUILDING -shared
          "${PROJECT_SOURCE_DIR}/scale.hip" -o ${library}
  DEPENDS scale.hip scale.h VERBATIM)
add_custom_target(scale ALL DEPENDS ${library})
