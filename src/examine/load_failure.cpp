#include "examine/load_failure.h"

#include <algorithm>

#include "base/error.h"
#include "explain/explain.h"
#include "inspect/needs.h"
#include "platform/files.h"
#include "platform/variables.h"
#include "verify/reasons.h"

namespace gpuwheel::examine {
namespace {

// Linux names the first library or symbol that it misses. Those of torch and of a GPU runtime are the ones
// whose absence says something about the installed torch.
verify::LoadResult named_by_linux(const LoadFailure& failure) {
  verify::LoadResult result;
  std::string_view error = failure.error;
  if (consume(error, failure.file.string() + ": undefined symbol: ")) {
    if (const std::string symbol(error.substr(0, error.find(','))); inspect::is_torch_symbol(symbol))
      result.missing_symbols.push_back({.name = symbol, .library = "", .version = ""});
  } else if (const std::size_t end = error.find(": cannot open shared object");
             end != std::string_view::npos) {
    const std::string library(error.substr(0, end));
    if (inspect::is_torch_library(library) || inspect::runtime_of_library(library))
      result.missing_libraries.push_back(library);
  }
  return result;
}

// Windows finds the DLLs beside a module, and one of those may be what lacks something.
void add_neighbours(const Path& folder, inspect::Modules& modules) {
  for (std::size_t next = 0; next < modules.size(); ++next)
    for (const std::string& name : Strings(modules[next].linkage.needed)) {
      const auto is_it = [&](const inspect::Module& other) { return lower(other.path) == lower(name); };
      if (Path(name).has_parent_path() || std::ranges::any_of(modules, is_it)) continue;
      if (auto neighbour = read_binary_file(folder / name)) modules.push_back(std::move(*neighbour));
    }
}

// People expect PATH to count, as it did before Python 3.8.
void mention_copies_on_path(const inspect::Modules& modules, Finding& finding) {
  for (const inspect::Module& module : modules)
    for (const std::string& name : module.linkage.needed) {
      if (!contains(finding.message, fmt::format("`{}`", name))) continue;
      for (const Path& folder : Variables::inherited().folders("PATH"))
        if (is_file(folder / name)) {
          finding.hint += fmt::format(
              "\n`{}` is in a folder on PATH, which Python does not search: call "
              "os.add_dll_directory(r\"{}\") "
              "before the import",
              printable(name), folder);
          return;
        }
    }
}

Findings against_torch(const environment::Python& python, const inspect::Module& module,
                       const LoadFailure& failure) {
  // PYTHONPATH may put another torch before the environment's own.
  const bool is_own = python.torch && python.torch->folder == failure.torch;
  verify::Target target(is_own ? python.executable : failure.torch);
  verify::Contents contents;
  contents.subject = "the module";
  if (const std::size_t plus = failure.version.find('+'); plus != std::string::npos)
    contents.label = wheel::Label::parse(failure.version.substr(plus + 1));
  contents.modules = {module};
  if (module.os() == Os::linux)
    return verify::load_findings(contents, target, module, named_by_linux(failure), false);
  // Windows does not say what it missed, so its search is done again on paper.
  add_neighbours(failure.file.parent_path(), contents.modules);
  Findings findings = verify::check_against(contents, target);
  std::erase_if(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
  for (Finding& finding : findings) mention_copies_on_path(contents.modules, finding);
  return findings;
}

}  // namespace

std::optional<inspect::Module> read_binary_file(const Path& file) {
  try {
    FileSource source(file);
    return inspect::read_module(source, file.filename().string(),
                                {.depth = binary::Depth::linkage, .keep_symbols = true});
  } catch (const Error&) {
    return std::nullopt;
  }
}

Findings explain_load_failure(const explain::Rules& rules, const environment::Python& python,
                              const inspect::Module& module, const LoadFailure& failure) {
  if (!failure.torch.empty() && is_folder(failure.torch / "lib"))
    if (Findings findings = against_torch(python, module, failure); !findings.empty()) return findings;
  Finding finding{"unknown", Severity::error,
                  fmt::format("`{}` does not load: {}", printable(module.path), printable(failure.error)),
                  "`gpuwheel inspect FILE` lists the libraries that the file needs."};
  if (const std::optional<Finding> cause = explain::cause_of(rules, "ImportError: " + failure.error)) {
    finding.id = cause->id;
    finding.hint = cause->hint;
  }
  return {finding};
}

}  // namespace gpuwheel::examine
