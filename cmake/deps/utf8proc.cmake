gpuwheel_dependency(utf8proc HEADER utf8proc.h LIBRARY utf8proc DEBIAN libutf8proc-dev
  URL https://github.com/JuliaStrings/utf8proc/archive/v2.8.0.tar.gz
  HASH SHA256=a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
gpuwheel_build_dependency(utf8proc INCLUDE . SOURCES utf8proc.c DEFINE UTF8PROC_STATIC)
target_link_libraries(gpuwheel_core PRIVATE dep::utf8proc)
