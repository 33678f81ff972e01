#include "compile/flag_fixes.h"

#include <algorithm>

#include "base/error.h"
#include "compile/cache.h"
#include "compile/fixes.h"
#include "engine/checksum.h"
#include "io/digest.h"
#include "io/staged.h"

namespace gpuwheel::compile {

FlagFixes::FlagFixes(const Invocation& invocation) : candidates_(fixes_for(invocation, "flags")) {
  if (candidates_.empty() || !is_file(invocation.source)) return;
  memo_ = engine::Store(cache_folder())
              .path_of(sha256_hex(sha256_file(invocation.source) + join(invocation.flags, "\n")) + ".fixes");
  for (const std::string& id : split(engine::read_checked(memo_).value_or(""), "\n"))
    if (includes(candidates_, id)) ids_.push_back(id);
}

Strings FlagFixes::applied_to(Strings argv) const {
  for (const std::string& id : ids_) append(argv, fix_of(id)["flags"].strings());
  return argv;
}

bool FlagFixes::add_for(std::string_view output) {
  const std::size_t before = ids_.size();
  const auto is_shown = [&](const std::string& sign) { return contains(output, sign); };
  for (const std::string& id : candidates_)
    if (!includes(ids_, id) && std::ranges::all_of(fix_of(id)["signs"].strings(), is_shown))
      ids_.push_back(id);
  return ids_.size() > before;
}

void FlagFixes::remember(bool succeeded) const {
  if (ids_.empty() || memo_.empty()) return;
  try {
    if (succeeded)
      write_file(memo_, engine::with_checksum(join(ids_, "\n")));
    else
      remove_quietly(memo_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build then tries twice again
  }
}

}  // namespace gpuwheel::compile
