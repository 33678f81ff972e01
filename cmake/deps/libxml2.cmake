# For URLs and HTML. On Linux it must be installed, as it is wherever libarchive is.
if(NOT WIN32)
  gpuwheel_system_dependency(LibXml2 TARGET LibXml2::LibXml2 DEBIAN libxml2-dev)
  return()
endif()

gpuwheel_dependency(libxml2 HEADER libxml/HTMLparser.h LIBRARY libxml2s
  URL https://download.gnome.org/sources/libxml2/2.9/libxml2-2.9.14.tar.xz
  HASH SHA256=60d74a257d1ccec0475e749cba2f21559e48139efba6ff28224357c7c798dfee)
if(NOT TARGET dep::libxml2)
  # Of the optional parts only the HTML parser is built, and so nothing that reaches the network.
  set(libxml2_made "${PROJECT_BINARY_DIR}/libxml2")
  file(READ "${libxml2_SOURCE}/include/libxml/xmlversion.h.in" libxml2_options)
  string(REGEX REPLACE "@WITH_(HTML|SAX1)@" 1 libxml2_options "${libxml2_options}")
  string(REGEX REPLACE "@WITH_[A-Z0-9_]+@" 0 libxml2_options "${libxml2_options}")
  string(REPLACE "@VERSION@" 2.9.14 libxml2_options "${libxml2_options}")
  string(REPLACE "@LIBXML_VERSION_NUMBER@" 20914 libxml2_options "${libxml2_options}")
  file(CONFIGURE OUTPUT "${libxml2_made}/libxml/xmlversion.h" CONTENT "${libxml2_options}" @ONLY)
  file(CONFIGURE OUTPUT "${libxml2_made}/private/config.h" CONTENT "#include <stdint.h>\n#include <win32config.h>\n")
  gpuwheel_build_dependency(libxml2 INCLUDE include DEFINE LIBXML_STATIC
    SOURCES HTMLparser.c HTMLtree.c SAX2.c buf.c chvalid.c dict.c encoding.c entities.c error.c globals.c hash.c
      list.c parser.c parserInternals.c threads.c tree.c uri.c valid.c xmlIO.c xmlmemory.c xmlstring.c SAX.c)
  target_include_directories(dep_libxml2 SYSTEM BEFORE PUBLIC "${libxml2_made}" PRIVATE "${libxml2_made}/private")
endif()
target_link_libraries(gpuwheel_core PRIVATE dep::libxml2)
