cmake_minimum_required(VERSION 3.25)
project(gpuwheel VERSION 0.1.0 LANGUAGES C CXX)

option(GPUWHEEL_TESTS "Build the unit tests" OFF)
option(GPUWHEEL_WERROR "Treat compiler warnings as errors" OFF)
option(GPUWHEEL_DOWNLOAD "Download the pinned source of a library that is not installed" ${CMAKE_HOST_WIN32})
set(GPUWHEEL_EXECUTABLE "" CACHE FILEPATH "Compile nothing, and install this executable")
set(GPUWHEEL_WINDOWS_EXECUTABLE "" CACHE FILEPATH "Install this gpuwheel.exe beside it, for builds under Wine")
set(GPUWHEEL_NOTICES "" CACHE FILEPATH "For a wheel: the notices of the libraries in that executable")

# In a wheel it is a script, so that installers put the executable itself on PATH.
set(programs bin)
if(SKBUILD)
  set(programs "${SKBUILD_SCRIPTS_DIR}")
  install(FILES ${GPUWHEEL_NOTICES} DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
endif()
if(GPUWHEEL_EXECUTABLE)
  install(PROGRAMS "${GPUWHEEL_EXECUTABLE}" ${GPUWHEEL_WINDOWS_EXECUTABLE} DESTINATION "${programs}")
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_MSVC_RUNTIME_LIBRARY "MultiThreaded$<$<CONFIG:Debug>:Debug>")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

include(cmake/targets.cmake)
include(cmake/dependency.cmake)
include(cmake/origin.cmake)

if(MINGW)
  # MinGW's ar takes minutes to index the unoptimised objects.
  add_library(gpuwheel_core OBJECT)
else()
  add_library(gpuwheel_core STATIC)
endif()
gpuwheel_sources(gpuwheel_core src EXCLUDE cli/main.cpp)
target_include_directories(gpuwheel_core PUBLIC src)
gpuwheel_origin(origin "${PROJECT_SOURCE_DIR}")
set_source_files_properties(src/base/about.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS "GPUWHEEL_VERSION=\"${PROJECT_VERSION}\";GPUWHEEL_ORIGIN=\"${origin}\"")
# These include a slow library's headers, so an edit to a neighbour must not recompile them.
set_source_files_properties(src/base/json.cpp src/base/toml.cpp src/cli/parser.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
gpuwheel_embed(gpuwheel_core data)

file(GLOB dependencies CONFIGURE_DEPENDS cmake/deps/*.cmake)
foreach(dependency IN LISTS dependencies)
  include("${dependency}")
endforeach()

gpuwheel_executable(gpuwheel src/cli/main.cpp)
install(TARGETS gpuwheel DESTINATION "${programs}")

if(GPUWHEEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
gpuwheel_require_dependencies()
