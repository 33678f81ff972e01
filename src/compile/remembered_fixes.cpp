#include "compile/remembered_fixes.h"

#include "base/error.h"
#include "compile/cache.h"
#include "engine/checksum.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::compile {

RememberedFixes::RememberedFixes(std::string_view subject)
    : file_(engine::Store(cache_folder()).path_of(sha256_hex(subject) + ".fixes")) {}

Strings RememberedFixes::load() const {
  return file_.empty() ? Strings() : split(engine::read_checked(file_).value_or(""), "\n");
}

void RememberedFixes::save(const Strings& names) const {
  if (file_.empty() || names == load()) return;
  try {
    if (names.empty())
      remove_quietly(file_);
    else
      write_file(file_, engine::with_checksum(join(names, "\n")));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): see the header
  }
}

}  // namespace gpuwheel::compile
