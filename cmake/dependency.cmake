# Each library comes from the system where it is installed, and from its pinned release otherwise.
#
#   gpuwheel_dependency(NAME URL url HEADER header [LIBRARY name])
#
# defines the target dep::NAME when the system has it. Otherwise it sets NAME_SOURCE, and the caller
# builds dep_NAME from those files with gpuwheel_build_dependency. The libraries' own build files are
# not used: they differ between the versions that distributions ship, and build far more than is needed.
# FETCHCONTENT_SOURCE_DIR_<NAME> names a local copy of the source, as `./dev` does for the cross-build.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

function(gpuwheel_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "URL;HEADER;LIBRARY" "")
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
    endif()
  endif()
  FetchContent_Declare(${name} URL "${arg_URL}" SOURCE_SUBDIR no-build-files)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# INCLUDE and SOURCES (globs) are relative to the library's source. With no SOURCES it is header-only.
function(gpuwheel_build_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INCLUDE;SOURCES;DEFINE")
  if(TARGET dep::${name})
    return()
  endif()
  list(TRANSFORM arg_INCLUDE PREPEND "${${name}_SOURCE}/")
  if(arg_SOURCES)
    list(TRANSFORM arg_SOURCES PREPEND "${${name}_SOURCE}/")
    file(GLOB sources ${arg_SOURCES})
    add_library(dep_${name} STATIC EXCLUDE_FROM_ALL ${sources})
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
