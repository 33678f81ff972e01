# How sources become targets: one unity batch per folder, and the files of this system only.

set(GPUWHEEL_COMMON_HEADERS
  <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <set>
  <span> <string> <string_view> <thread> <unordered_map> <vector> <fmt/format.h>)

function(gpuwheel_options target)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /utf-8 /bigobj /permissive- /Zc:preprocessor /EHsc)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
  else()
    # GCC 12 reports false overlaps and bounds inside std::string and std::optional at -O2.
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wshadow -Wno-missing-field-initializers
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage>
      $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>
      $<$<BOOL:${GPUWHEEL_WERROR}>:-Werror>)
  endif()
  if(WIN32)
    target_compile_definitions(${target} PRIVATE UNICODE NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)
  endif()
endfunction()

function(gpuwheel_sources target root)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "EXCLUDE")
  set(root "${CMAKE_CURRENT_SOURCE_DIR}/${root}")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*.cpp")
  if(WIN32)
    list(FILTER files EXCLUDE REGEX "_linux\\.cpp$")
  else()
    list(FILTER files EXCLUDE REGEX "_windows\\.cpp$")
  endif()
  list(REMOVE_ITEM files ${arg_EXCLUDE} "")
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in_${folder}" group)
    # windows.h defines macros that must not reach the neutral files.
    if(file MATCHES "_windows\\.cpp$")
      string(APPEND group "_windows")
    endif()
    target_sources(${target} PRIVATE "${root}/${file}")
    set_source_files_properties("${root}/${file}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${target} PRIVATE ${GPUWHEEL_COMMON_HEADERS})
  gpuwheel_options(${target})
endfunction()

function(gpuwheel_executable target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE gpuwheel_core)
  gpuwheel_options(${target})
  # The manifest makes UTF-8 the process's code page, and allows long paths.
  if(MSVC)
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/windows/gpuwheel.manifest")
  elseif(WIN32)
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/windows/gpuwheel.rc")
    target_link_options(${target} PRIVATE -static -Wl,--wrap=mbrtowc $<$<CONFIG:Release>:-s>)
  endif()
endfunction()

# Compiles every file under `folder` into the target; base/embedded.h reads them.
function(gpuwheel_embed target folder)
  set(root "${PROJECT_SOURCE_DIR}/${folder}")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${root}/*.toml" "${root}/*.py" "${root}/*.in")
  set(output "${PROJECT_BINARY_DIR}/embedded_files.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${root}" "-DFILES=${files}" "-DOUTPUT=${output}"
            -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS ${files} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    COMMENT "Embedding ${folder}/" VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
