# Each library comes from the system where it is installed, else with GPUWHEEL_DOWNLOAD from its pinned release.
#
#   gpuwheel_dependency(NAME URL url HASH ALGO=hex HEADER header [LIBRARY name] [DEBIAN package])
#
# defines the target dep::NAME when the system has it. Otherwise it sets NAME_SOURCE, and the caller
# builds dep_NAME from those files with gpuwheel_build_dependency. The libraries' own build files are
# not used: they differ between the versions that distributions ship, and build far more than is needed.
# FETCHCONTENT_SOURCE_DIR_<NAME> names a local copy of the source, as `./dev` does for the cross-build.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Configuring goes on, so that one message names all that is missing.
function(gpuwheel_missing name package)
  set_property(GLOBAL APPEND PROPERTY GPUWHEEL_MISSING ${name})
  set_property(GLOBAL APPEND PROPERTY GPUWHEEL_MISSING_PACKAGES ${package})
  add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
endfunction()

function(gpuwheel_require_dependencies)
  get_property(names GLOBAL PROPERTY GPUWHEEL_MISSING)
  get_property(packages GLOBAL PROPERTY GPUWHEEL_MISSING_PACKAGES)
  if(names)
    list(JOIN names ", " names)
    list(JOIN packages " " packages)
    message(FATAL_ERROR "gpuwheel needs the development files of: ${names}. On Debian and Ubuntu, run\n"
      "  sudo apt-get install ${packages}\n"
      "All but curl, OpenSSL, libarchive and libxml2 can be downloaded instead: set CMAKE_ARGS=-DGPUWHEEL_DOWNLOAD=ON "
      "for pip or uv, or give that option to CMake.")
  endif()
endfunction()

# A library that must be installed, by the arguments of find_package.
function(gpuwheel_system_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;DEBIAN" "")
  find_package(${name} ${arg_UNPARSED_ARGUMENTS})
  if(${name}_FOUND)
    target_link_libraries(gpuwheel_core PRIVATE ${arg_TARGET})
  else()
    gpuwheel_missing(${name} "${arg_DEBIAN}")
  endif()
endfunction()

function(gpuwheel_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "URL;HASH;HEADER;LIBRARY;DEBIAN" "")
  if(NOT arg_HASH)
    message(FATAL_ERROR "gpuwheel_dependency(${name}) needs HASH ALGO=hex, the hash of the file at its URL")
  endif()
  string(TOUPPER "${name}" upper)
  if(NOT FETCHCONTENT_SOURCE_DIR_${upper})
    find_path(${upper}_INCLUDE_DIR "${arg_HEADER}")
    if(arg_LIBRARY)
      find_library(${upper}_LIBRARY "${arg_LIBRARY}")
    endif()
    if(${upper}_INCLUDE_DIR AND (${upper}_LIBRARY OR NOT arg_LIBRARY))
      add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
      target_include_directories(dep::${name} INTERFACE "${${upper}_INCLUDE_DIR}")
      target_link_libraries(dep::${name} INTERFACE ${${upper}_LIBRARY})
      return()
    elseif(NOT GPUWHEEL_DOWNLOAD)
      gpuwheel_missing(${name} "${arg_DEBIAN}")
      return()
    endif()
  endif()
  FetchContent_Declare(${name} URL "${arg_URL}" URL_HASH "${arg_HASH}" SOURCE_SUBDIR no-build-files)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# INCLUDE and SOURCES (globs) are relative to the library's source. With no SOURCES it is header-only.
# EXCLUDE is a pattern for sources to leave out.
function(gpuwheel_build_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "INCLUDE;SOURCES;DEFINE;PRIVATE_INCLUDE;PRIVATE_DEFINE")
  if(TARGET dep::${name})
    return()
  endif()
  list(TRANSFORM arg_INCLUDE PREPEND "${${name}_SOURCE}/")
  if(arg_SOURCES)
    list(TRANSFORM arg_SOURCES PREPEND "${${name}_SOURCE}/")
    file(GLOB sources ${arg_SOURCES})
    if(arg_EXCLUDE)
      list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
    endif()
    add_library(dep_${name} STATIC EXCLUDE_FROM_ALL ${sources})
    list(TRANSFORM arg_PRIVATE_INCLUDE PREPEND "${${name}_SOURCE}/")
    target_include_directories(dep_${name} PRIVATE ${arg_PRIVATE_INCLUDE})
    target_compile_definitions(dep_${name} PRIVATE ${arg_PRIVATE_DEFINE})
    target_compile_options(dep_${name} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/utf-8 /EHsc>)
    set(scope PUBLIC)
  else()
    add_library(dep_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(dep_${name} SYSTEM ${scope} ${arg_INCLUDE})
  target_compile_definitions(dep_${name} ${scope} ${arg_DEFINE})
  add_library(dep::${name} ALIAS dep_${name})
endfunction()
