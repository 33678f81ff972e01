#include "toolchain/glibc.h"

#include <map>
#include <set>

#include "io/staged.h"
#include "io/text_file.h"
#include "toolchain/facts.h"

namespace gpuwheel::toolchain {
namespace {

// Each function with the glibc that first declares it.
using GlibcFunctions = std::map<std::string, Version>;

// Where the parameters of `function` end in a line such as `extern ... double sinpi(double x);` or
// `__func__(double sinpi(double a))`, unless a specifier follows them.
std::optional<std::size_t> end_of_bare_signature(std::string_view line, const std::string& function) {
  if (!line.starts_with("extern ") && !line.starts_with("__func__(")) return std::nullopt;
  const std::size_t close = line.find(')', line.find(" " + function + "("));
  if (close == std::string_view::npos || line.find_first_not_of("); \t\r", close) != std::string_view::npos)
    return std::nullopt;
  return close + 1;
}

GlibcFunctions clashing_functions(std::string_view math_functions) {
  Strings declarations = split_lines(math_functions);
  std::erase_if(declarations, [](const std::string& line) { return !line.starts_with("extern "); });
  GlibcFunctions clashing;
  for (const auto& [glibc, functions] : toolchain_facts()["cuda"]["glibc-functions"].members())
    for (const std::string& function : words_of(functions))
      for (const std::string& line : declarations)
        if (end_of_bare_signature(line, function)) clashing[function] = Version::leading(glibc);
  return clashing;
}

std::set<Version> glibcs_of(const GlibcFunctions& functions) {
  std::set<Version> glibcs;
  for (const auto& entry : functions) glibcs.insert(entry.second);
  return glibcs;
}

std::string specifier_macro(const Version& glibc) {
  return fmt::format("GPUWHEEL_NOEXCEPT_FROM_GLIBC_{}_{}", glibc.major(), glibc.minor());
}

std::string with_specifiers(std::string_view header, const GlibcFunctions& functions) {
  std::string mended = "/* Added by gpuwheel, to agree with glibc's math.h. */\n#include <features.h>\n";
  for (const Version& glibc : glibcs_of(functions))
    mended += fmt::format(
        "#if defined(__cplusplus) && defined(__GLIBC__) && __GLIBC__ * 1000 + __GLIBC_MINOR__ >= {1}\n"
        "#define {0} noexcept(true)\n#else\n#define {0}\n#endif\n",
        specifier_macro(glibc), glibc.major() * 1000 + glibc.minor());
  for (std::string& line : split_lines(header)) {
    for (const auto& [function, glibc] : functions)
      if (const std::optional<std::size_t> end = end_of_bare_signature(line, function))
        line.insert(*end, " " + specifier_macro(glibc));
    mended += line + "\n";
  }
  return mended;
}

}  // namespace

Version first_clashing_glibc(std::string_view math_functions) {
  const std::set<Version> glibcs = glibcs_of(clashing_functions(math_functions));
  return glibcs.empty() ? Version{} : *glibcs.begin();
}

std::optional<Finding> glibc_fault(const HostCompiler& compiler, const CudaToolkit& cuda) {
  if (cuda.clashing_glibc.empty() || compiler.glibc < cuda.clashing_glibc) return std::nullopt;
  return Finding{"glibc-too-new", Severity::error,
                 fmt::format("uses glibc {}, whose math.h clashes with that of CUDA {}",
                             compiler.glibc.to_string(), cuda.version.series().to_string())};
}

void patch_math_declarations(const Path& include) {
  const Path declarations = include / "crt" / "math_functions.h";
  const GlibcFunctions functions =
      is_file(declarations) ? clashing_functions(read_text(declarations)) : GlibcFunctions{};
  if (functions.empty()) return;
  // The declarations come last, because they tell the next run whether all is done. write_file() puts a new
  // file in the old one's place, which may be a hard link into uv's cache.
  for (const Path& header : {include / "crt" / "math_functions.hpp", declarations})
    if (is_file(header)) write_file(header, with_specifiers(read_text(header), functions));
}

}  // namespace gpuwheel::toolchain
