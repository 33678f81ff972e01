#include "examine/examine.h"

#include <algorithm>

#include "base/error.h"
#include "examine/load_failure.h"
#include "io/scripts.h"
#include "platform/files.h"
#include "platform/process.h"

namespace gpuwheel::examine {
namespace {

// A Windows command line holds 32,767 characters.
constexpr std::size_t longest_context_line = 1000;

bool is_import_error(const explain::Diagnosis& diagnosis) {
  // A build imports in an environment of its own, which is gone by now.
  const bool is_of_build =
      includes({"torch-missing-in-build-env", "build-requirement-missing", "ninja-missing"},
               diagnosis.finding.id.name());
  if (is_of_build && !includes(diagnosis.candidates, "module-not-installed")) return false;
  return std::ranges::any_of(
      Strings{"ImportError", "No module named", "DLL load failed", "undefined symbol",
              "cannot open shared object", "Could not find module", "Could not load this library",
              "NameError"},
      [&](const std::string& words) { return contains(diagnosis.context.back(), words); });
}

std::string comparable(const std::string& folder) {
  const std::string plain = join(split(explain::plain_form(folder), "/"), "/");
  return host_os() == Os::windows ? lower(plain) : plain;
}

// The active environment, if the log comes from it.
std::optional<std::string> active_environment_of(const explain::Diagnosis& diagnosis) {
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (std::string prefix = variable(name);
        !prefix.empty() && comparable(prefix) == comparable(diagnosis.environment))
      return prefix;
  return std::nullopt;
}

// The script's answer. If it gave none, `crash` says how it ended.
Value ask(const environment::Python& python, const Strings& question) {
  Command command{{python.executable.string(), "-B", (scripts_folder() / "examine_module.py").string()}};
  append(command.argv, question);
  const Captured answer = capture(command, std::chrono::minutes(3));
  // A package may print while it loads.
  constexpr std::string_view mark = "gpuwheel-answer:";
  for (std::string_view line : split_lines(answer.out))
    if (consume(line, mark)) return parse_json(line, "Python's answer");
  const Strings errors = split(answer.err, "\r\n");
  return Value::table({{"crash", printable(fmt::format("status {}. {}", answer.status,
                                                       errors.empty() ? "" : errors.back()))}});
}

class Examination {
 public:
  Examination(const explain::Rules& rules, const environment::Python& python, const Value& found)
      : rules_(rules),
        python_(python),
        found_(found),
        name_(printable(found["module"].text())),
        place_(printable(found["place"].text())) {}

  Findings findings() const {
    const std::string& state = found_["state"].text();
    if (state == "compiled") return of_binary(found_["place"].text());
    if (state == "absent")
      return {
          fault("module-not-installed", fmt::format("`{}` has no module `{}`.", python_.executable, name_))};
    if (state == "shadowed")
      return {fault(
          "source-folder-shadows-package",
          fmt::format("`{}` is installed, but Python finds the source folder `{}` first, which lacks it.",
                      name_, place_))};
    if (state == "not-in-package")
      return {fault("extension-not-built",
                    fmt::format("The package in `{}` has no module `{}`, compiled or not.", place_, name_))};
    if (state == "other-python")
      return {fault("wheel-wrong-platform",
                    fmt::format("`{}` is for another Python or system than `{}`, which is Python {}.", place_,
                                python_.executable, python_.full_version))};
    if (state == "python")
      return {no_fault(fmt::format("`{}` finds `{}`, in `{}`.", python_.executable, name_, place_))};
    return {{"check-not-run", Severity::note, "The log does not say which module failed to import.",
             "Name it with `--module NAME`."}};
  }

 private:
  Finding fault(std::string_view id, std::string message) const {
    return {FindingId::from_data(std::string(id)), Severity::error, std::move(message),
            rules_.cause(id).wording.fix};
  }

  static Finding no_fault(std::string message, std::string_view first_hint = {}) {
    return {
        FindingId::from_data("module-is-sound"), Severity::note, std::move(message),
        fmt::format("{}If the import still fails, the program runs another Python, or runs in another folder "
                    "or with other variables.",
                    first_hint)};
  }

  Findings of_binary(const Path& file) const {
    // Checked before the load, since Linux's loader crashes on a file that is cut short.
    const std::optional<inspect::Module> module = read_binary_file(file);
    if (!module) {
      const std::uint64_t size = status_of(file).size;
      return {fault("binary-damaged", size == 0
                                          ? fmt::format("`{}` is empty.", place_)
                                          : fmt::format("`{}` is cut short or is no library: it has {}.",
                                                        place_, counted(size, "byte")))};
    }
    if (module->os() != host_os())
      return {fault("wheel-wrong-platform", fmt::format("`{}` is for {}.", place_, to_string(module->os())))};
    const Value loaded = ask(python_, {"load", file.string(), found_["package"].text()});
    if (loaded["crash"].is_string())
      return {{"process-crashed", Severity::error,
               fmt::format("Loading `{}` ended Python with {}", place_, loaded["crash"].text()),
               "A module that was built for another torch can do that. " +
                   rules_.cause("torch-abi-mismatch").wording.fix}};
    if (loaded["torch_error"].is_string()) return {broken_torch(loaded["torch_error"].text())};
    if (!loaded["error"].is_string())
      return {loaded["needs_torch"].boolean()
                  ? no_fault(fmt::format("`{}` loads once torch is imported.", place_),
                             "Put `import torch` before the import. ")
                  : no_fault(fmt::format("`{}` loads.", place_))};
    Findings findings = explain_load_failure(
        rules_, python_, *module,
        {file, loaded["error"].text(), found_["version"].text(), loaded["torch"].text()});
    for (Finding& finding : findings) {
      finding.message += fmt::format("\nfile: {}", place_);
      if (includes({"torch-abi-mismatch", "cxx11-abi-mismatch", "cuda-torch-mismatch"}, finding.id.name()))
        finding.hint +=
            fmt::format("\n`{}` replaces each extension that does not fit this torch",
                        display_command({"gpuwheel", "install", "--python", python_.executable.string()}));
    }
    return findings;
  }

  Finding broken_torch(const std::string& error) const {
    Finding finding = explain::cause_of(rules_, error)
                          .value_or(Finding{"unknown", Severity::error, "",
                                            "Reinstall torch before you look at the extension."});
    finding.message =
        fmt::format("`import torch` itself fails in `{}`: {}", python_.executable, printable(error));
    return finding;
  }

  const explain::Rules& rules_;
  const environment::Python& python_;
  const Value& found_;
  std::string name_;
  std::string place_;  // the module's file, or the folder where it is missing
};

environment::Python python_to_ask(const std::optional<std::string>& given) {
  if (given) return environment::probe_python(*given);
  if (std::optional<environment::Python> active = environment::active_python()) return *active;
  throw Error::usage("there is no Python to look for the module in", {}, "name one with --python");
}

Findings examine_module(const explain::Rules& rules, const environment::Python& python,
                        const Request& request, const Strings& context) {
  Strings question{"find", request.module.value_or("")};
  for (const std::string& line : context) question.push_back(printable(line.substr(0, longest_context_line)));
  const Value found = ask(python, question);
  if (found["crash"].is_string())
    return {
        {"check-not-run", Severity::note, "Looking for the module ended with " + found["crash"].text(), ""}};
  return Examination(rules, python, found).findings();
}

}  // namespace

void settle_import_error(const explain::Rules& rules, const Request& request,
                         explain::Explanation& explanation) {
  std::vector<explain::Diagnosis>& diagnoses = explanation.diagnoses;
  const bool in_log = !diagnoses.empty() && is_import_error(diagnoses[0]);
  std::optional<std::string> where = request.python;
  if (!where && in_log) where = active_environment_of(diagnoses[0]);
  if (!where && !request.module) return;
  const environment::Python python = python_to_ask(where);
  const Findings findings =
      in_log || request.module
          ? examine_module(rules, python, request, in_log ? diagnoses[0].context : Strings{})
          : Findings{{"check-not-run", Severity::note,
                      "The log shows no import error, so no module was checked.",
                      "`--module NAME` checks a module, and `gpuwheel doctor` checks what a build needs."}};

  std::vector<explain::Diagnosis> seen;
  for (const Finding& finding : findings) seen.push_back({explain::Diagnosis::Kind::cause, finding, {}});
  if (!in_log || !has_error(findings)) {
    diagnoses.insert(diagnoses.end(), seen.begin(), seen.end());
    return;
  }
  seen[0].finding.line = diagnoses[0].finding.line;
  seen[0].excerpt = {diagnoses[0].excerpt.front()};
  diagnoses.erase(diagnoses.begin());
  diagnoses.insert(diagnoses.begin(), seen.begin(), seen.end());
}

}  // namespace gpuwheel::examine
