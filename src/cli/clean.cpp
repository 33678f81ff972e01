#include <memory>

#include "base/units.h"
#include "cli/commands.h"
#include "compile/cache.h"
#include "io/home.h"
#include "io/report.h"

namespace gpuwheel::cli {
namespace {

Outcome run_clean(bool all) {
  const FileLock lock = lock_whole_home();
  std::vector<HomePart> parts = clean_home(all);
  parts.insert(parts.begin(),
               {"compiled objects", engine::Store(compile::cache_folder()).prune(0).bytes, true});

  std::vector<Strings> rows;
  Value listed = Value::array();
  std::uint64_t freed = 0;
  std::uint64_t kept = 0;
  for (const HomePart& part : parts) {
    (part.removed ? freed : kept) += part.bytes;
    listed.push(Value::table({{"name", part.name}, {"bytes", part.bytes}, {"removed", part.removed}}));
    if (part.bytes > 0)
      rows.push_back({part.removed ? "removed" : "kept", part.name, format_size(part.bytes)});
  }
  std::string text = report::format_table(rows) + fmt::format("Freed {}.", format_size(freed));
  if (kept > 0) text += fmt::format(" `gpuwheel clean --all` frees {} more.", format_size(kept));
  return {0, text + "\n", Value::table({{"freed_bytes", freed}, {"kept_bytes", kept}, {"parts", listed}})};
}

}  // namespace

CommandSpec clean_command() {
  const auto all = std::make_shared<bool>(false);
  return {.name = "clean",
          .summary = "Free the disk space that gpuwheel's own files take",
          .example = "gpuwheel clean\ngpuwheel clean --all",
          .options = {{"--all", "", "Also remove the Python environments, toolkits and tools", all.get()}},
          .failure_json = Value::table({{"freed_bytes", 0}}),
          .run = [all] { return run_clean(*all); }};
}

}  // namespace gpuwheel::cli
