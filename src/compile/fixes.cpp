#include "compile/fixes.h"

#include "io/knowledge.h"

namespace gpuwheel::compile {
namespace {

const Value& fix_table() {
  static const Value table = load_data("msvc_fixes");
  return table;
}

}  // namespace

const Value& fix_of(const std::string& id) {
  return fix_table()[id];
}

Strings fixes_for(const Invocation& invocation, std::string_view kind) {
  if (!invocation.is_for_windows() || invocation.source.empty()) return {};
  if (invocation.family != Family::nvcc && invocation.family != Family::msvc) return {};
  const std::string_view compiler = invocation.family == Family::nvcc ? "nvcc" : "cl";
  Strings ids;
  for (const auto& [id, fix] : fix_table().members())
    if (!fix[kind].is_null() && includes(fix["compilers"].strings(), compiler)) ids.push_back(id);
  return ids;
}

Finding describe_fix(const std::string& id) {
  const Value& fix = fix_of(id);
  const std::string& reason = fix["reason"].text();
  if (fix["header"].is_null())
    return {"flag-added", Severity::note,
            fmt::format("a file was compiled with `{}`: {}", join(fix["flags"].strings(), " "), reason)};
  return {"header-corrected", Severity::note,
          fmt::format("the compiler read a corrected copy of {}: {}", fix["header"].text(), reason)};
}

}  // namespace gpuwheel::compile
