# The last releases that need no Abseil are those of 2022 and early 2023.
gpuwheel_dependency(re2 HEADER re2/filtered_re2.h LIBRARY re2 DEBIAN libre2-dev
  URL https://github.com/google/re2/archive/refs/tags/2022-06-01.tar.gz
  HASH SHA256=f89c61410a072e5cbcf8c27e3a778da7d6fd2f2b5b1445cd4f4508bee946ab0f)
gpuwheel_build_dependency(re2 INCLUDE . SOURCES re2/*.cc util/rune.cc util/strutil.cc PRIVATE_DEFINE NOMINMAX)
target_link_libraries(gpuwheel_core PRIVATE dep::re2)
