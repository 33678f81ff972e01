gpuwheel_dependency(isal HEADER isa-l/igzip_lib.h LIBRARY isal DEBIAN libisal-dev
  URL https://github.com/intel/isa-l/archive/refs/tags/v2.30.0.tar.gz
  HASH SHA256=bcf592c04fdfa19e723d2adf53d3e0f4efd5b956bb618fed54a1108d76a6eb56)
if(NOT TARGET dep::isal)
  set(isal_files crc/crc_base.c igzip/igzip.c igzip/igzip_inflate.c igzip/huff_codes.c igzip/hufftables_c.c
    igzip/igzip_base.c igzip/igzip_icf_base.c igzip/igzip_icf_body.c igzip/adler32_base.c igzip/flatten_ll.c
    igzip/encode_df.c)
  find_program(CMAKE_ASM_NASM_COMPILER nasm)
  if(CMAKE_ASM_NASM_COMPILER AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(AMD64|x86_64)$")
    enable_language(ASM_NASM)
    # Beside MSVC, CMake asks each language for its flag that chooses the C runtime. nasm needs none.
    set(CMAKE_ASM_NASM_COMPILE_OPTIONS_MSVC_RUNTIME_LIBRARY_MultiThreaded "")
    set(CMAKE_ASM_NASM_COMPILE_OPTIONS_MSVC_RUNTIME_LIBRARY_MultiThreadedDebug "")
    # The other .asm files are only included by these.
    list(APPEND isal_files crc/crc_multibinary.asm crc/crc16_*.asm crc/crc32_*.asm igzip/*_0[146].asm
      igzip/*multibinary.asm igzip/adler32_*.asm igzip/igzip_body.asm igzip/igzip_*finish.asm
      igzip/igzip_icf_body_h1_gr_bt.asm igzip/rfc1951_lookup.asm igzip/proc_heap.asm igzip/igzip_deflate_hash.asm
      igzip/*_lh1_0[46].asm)
  else()
    message(WARNING "nasm was not found, or this is not x86-64: ISA-L is built without its fast paths")
    list(APPEND isal_files crc/crc64_base.c crc/crc_base_aliases.c igzip/igzip_base_aliases.c igzip/proc_heap_base.c)
  endif()
  gpuwheel_build_dependency(isal INCLUDE include SOURCES ${isal_files})
  # nasm has no notion of system headers, and wants the slash.
  target_compile_options(dep_isal PRIVATE
    "$<$<COMPILE_LANGUAGE:ASM_NASM>:-w-all;-I${isal_SOURCE}/include/;-I${isal_SOURCE}/igzip/;-I${isal_SOURCE}/crc/>")
endif()
target_link_libraries(gpuwheel_core PRIVATE dep::isal)
