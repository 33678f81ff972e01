#include "install/imports.h"

#include "base/error.h"
#include "io/scripts.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/process.h"

namespace gpuwheel::install {
namespace {

std::optional<Finding> judge_import(const Import& import, const Value& result, bool machine_has_gpu) {
  if (result["error"].text().empty()) return std::nullopt;
  const std::string message = fmt::format("`import {}` fails: {}", import.module, result["error"].text());
  std::string absent = result["absent"].text();
  // Windows does not say which library it missed, and the files have shown that all but the driver are there.
  if (!machine_has_gpu && contains(message, "DLL load failed") &&
      contains(message, "module could not be found"))
    absent = "a GPU";
  if (absent.empty() || (absent == "a GPU" && machine_has_gpu))
    return Finding{"import-failed", Severity::error, message, ""};
  return Finding{"import-not-finished", Severity::warning, message,
                 fmt::format("it needs {}, which is not there", absent)};
}

}  // namespace

std::map<std::string, Finding> try_imports(const environment::Python& python, std::vector<Import> imports,
                                           bool machine_has_gpu, const Path& scratch) {
  constexpr int seconds_for_each = 600;
  const Path answer = scratch / "imported.txt";
  std::map<std::string, Finding> findings;
  // After a crash, the next process goes on with the rest.
  while (!imports.empty()) {
    Value modules = Value::array();
    for (const Import& import : imports)
      modules.push(Value::table({{"site", import.site}, {"name", import.module}}));
    write_file(answer, "");
    write_file(scratch / "imports.json",
               to_json(Value::table({{"modules", modules},
                                     {"drivers", Strings{"libcuda.so.1", "libnvidia-ml.so.1", "nvcuda.dll"}},
                                     {"seconds", seconds_for_each},
                                     {"answer", answer}})));
    // Bytecode would stay behind if the install is taken back.
    const Captured run =
        capture({{python.executable.string(), "-E", "-B", (scripts_folder() / "start.py").string(),
                  "import_installed", (scratch / "imports.json").string()},
                 scratch},
                std::chrono::hours(2));
    const Strings lines = split(read_text(answer), "\n");
    if (lines.empty())
      throw Error("`import torch` fails", std::string(trim(run.err)), "mend or reinstall torch first")
          .with_id("import-failed");
    const std::size_t tried = std::min(lines.size(), imports.size());
    for (std::size_t at = 0; at < tried; ++at) {
      const Value result =
          at + 1 < lines.size()
              ? parse_json(lines[at + 1], "Python's answer")
              : Value::table({{"error", fmt::format("it ended the process with status {}", run.status)}});
      if (const auto finding = judge_import(imports[at], result, machine_has_gpu))
        findings.emplace(imports[at].project, *finding);
    }
    imports.erase(imports.begin(), imports.begin() + static_cast<std::ptrdiff_t>(tried));
  }
  return findings;
}

}  // namespace gpuwheel::install
