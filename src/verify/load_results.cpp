#include "verify/load_results.h"

#include "explain/explain.h"

namespace gpuwheel::verify {
namespace {

// The hints of data/causes/ are for somebody who installed a wheel. These are for whoever builds it.
std::string hint_for_builder(const Finding& cause) {
  if (cause.id == "libstdcxx-too-old")
    return "this Python loads an older libstdc++ than the compiler's: update it, or set CXX to an older "
           "compiler";
  if (cause.id == "torch-abi-mismatch")
    return "it uses a part of torch that this torch lacks, or was linked with a file built for another torch";
  if (cause.id == "unresolved-symbol-at-link") return "a source file or a library was left out of the build";
  if (cause.id == "dll-not-found")
    return "bundle the library with `repair = true` in [build], or link it statically";
  return cause.hint;
}

// `error` is in the loader's words, which the rules of `explain` know.
Finding load_failure(const std::string& binary, const std::string& error) {
  // Cells are checked side by side, and Rules are for one thread.
  const explain::Rules rules = explain::load_rules();
  Finding finding{"unknown", Severity::error,
                  fmt::format("{} does not load: {}", printable(binary), printable(error)), ""};
  if (const std::optional<Finding> cause = explain::cause_of(rules, "ImportError: " + error)) {
    finding.id = cause->id;
    finding.hint = hint_for_builder(*cause);
  }
  return finding;
}

void judge_binary(const Value& result, LoadVerdict& verdict) {
  const std::string& binary = result["member"].text();
  const std::string& driver = result["missing_driver"].text();
  if (!driver.empty()) {
    verdict.unloaded.push_back(binary);
    verdict.findings.push_back({"load-not-run", Severity::warning,
                                fmt::format("{} was not loaded: it needs {}, which comes with the GPU driver",
                                            printable(binary), driver),
                                "its imports were resolved against this torch without loading it"});
  } else if (!result["error"].text().empty()) {
    verdict.findings.push_back(load_failure(binary, result["error"].text()));
  } else if (result["stubbed"].boolean()) {
    verdict.used_stub = true;
    verdict.findings.push_back(
        {"driver-stub", Severity::note,
         fmt::format("{} was loaded with the toolkit's stub in place of the GPU driver", printable(binary)),
         ""});
  }
}

Finding import_failure(const Value& result) {
  const std::string& name = result["name"].text();
  const std::string error = printable(result["error"].text());
  if (const std::string& absent = result["absent"].text(); !absent.empty())
    return {"import-not-finished", Severity::warning,
            fmt::format("`import {}` stopped for lack of {}: {}", name, printable(absent), error),
            "the rest of the import was not checked; a `test` in [build] runs with the wheel's requirements"};
  return {"import-failed", Severity::error, fmt::format("`import {}` fails: {}", name, error),
          "the cell's log has the traceback"};
}

}  // namespace

LoadVerdict judge_loads(const Value& answer) {
  LoadVerdict verdict;
  for (const Value& result : answer["binaries"].items()) judge_binary(result, verdict);
  if (has_error(verdict.findings)) return verdict;
  for (const Value& result : answer["packages"].items())
    if (!result["error"].text().empty()) verdict.findings.push_back(import_failure(result));
  verdict.package_failed = has_error(verdict.findings);
  return verdict;
}

}  // namespace gpuwheel::verify
