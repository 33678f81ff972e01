#include "workflow/built_from.h"

#include "io/digest.h"
#include "io/text_file.h"
#include "source/git.h"

namespace gpuwheel::workflow {
namespace {

Value table_of(const std::map<std::string, std::string>& pairs) {
  Value table = Value::table();
  for (const auto& [name, text] : pairs) table.set(name, text);
  return table;
}

// In git's patterns `*` also matches slashes, so each matches at least what GitHub's does.
Strings code_pathspecs(const Matrix& matrix) {
  Strings pathspecs{matrix.ci.paths.empty() ? ":(top)" : "."};
  for (const std::string& path : matrix.ci.paths)
    if (!path.starts_with('!')) pathspecs.push_back(":(top)" + replace_all(path, "**/", "*"));
  for (const char* document : {"*.md", "*.rst", "docs/", ".github/"})
    pathspecs.push_back(fmt::format(":(top,exclude){}", document));
  append(pathspecs, {":(exclude)docs/", ":(exclude)gpuwheel.toml", ":(exclude)pyproject.toml"});
  return pathspecs;
}

// A longer matrix is no change to the cells that were there.
std::string pyproject_without_configuration(const Path& file) {
  if (!is_file(file)) return {};
  Value pyproject = read_toml(file);
  Value tools = Value::table();
  for (const Value::Member& tool : pyproject["tool"].members())
    if (tool.key != "gpuwheel") tools.set(tool.key, tool.value);
  return to_compact_json(pyproject.set("tool", tools));
}

}  // namespace

std::string digest_code(const Path& project, const Matrix& matrix) {
  const std::optional<plan::Library>& library = matrix.plan.cells.front().library;
  // A library from git takes only its settings and patches from this repository.
  if (library && !library->git.empty()) return library->git;
  std::string code = pyproject_without_configuration(project / "pyproject.toml");
  // The index names each file's content and each submodule's commit, and the diff adds what is not in it yet.
  for (Strings question :
       {Strings{"ls-files", "--stage", "-z", "--"}, Strings{"diff", "--no-ext-diff", "--"}}) {
    append(question, code_pathspecs(matrix));
    const std::optional<std::string> answer = source::ask_git(project, question);
    if (!answer) return {};
    code += *answer;
  }
  return sha256_hex(code);
}

std::string digest_cell(const plan::PlannedCell& planned, const std::string& code) {
  if (code.empty()) return {};
  const Cell& cell = planned.cell;
  const plan::Settings& settings = planned.settings;
  Value inputs = Value::array();
  inputs.push(code).push(cell.target.system()).push(cell.backend.to_string()).push(to_strings(cell.archs));
  inputs.push(cell.torch().series().to_string()).push(cell.config());
  inputs.push(table_of(settings.env)).push(table_of(settings.config_settings)).push(settings.requirements);
  inputs.push(settings.skipped_fixes).push(static_cast<int>(settings.pin_torch));
  inputs.push(settings.repair).push(settings.repair_exclude);
  for (const Path& patch : settings.patches) inputs.push(is_file(patch) ? sha256_file(patch) : "");
  for (const Strings& command : settings.before) inputs.push(command);
  if (planned.library) inputs.push(planned.library->commit).push(table_of(planned.library->cmake));
  return sha256_hex(to_compact_json(inputs)).substr(0, 16);
}

}  // namespace gpuwheel::workflow
