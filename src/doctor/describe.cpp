// The doctor's one screen, and its JSON.
#include <algorithm>

#include "doctor/doctor.h"
#include "io/report.h"
#include "platform/files.h"

namespace gpuwheel::doctor {
namespace {

std::string section(std::string_view title, std::vector<Strings> rows) {
  if (rows.empty()) return {};
  for (Strings& row : rows) row.front().insert(0, "  ");
  return fmt::format("{}\n{}\n", title, report::format_table(rows));
}

std::string lacking(const Strings& files) {
  return files.empty() ? "" : "lacks " + join_words(files, "and");
}

Strings missing_in(const toolchain::CudaToolkit& cuda) {
  Strings missing = cuda.missing_headers;
  append(missing, cuda.missing_torch_headers);
  return missing;
}

std::vector<Strings> found_rows(const Report& report) {
  std::vector<Strings> rows = toolkit_rows(report.machine);
  for (const toolchain::HostCompiler& compiler : report.machine.compilers)
    rows.push_back({compiler.name(), compiler.origin,
                    (compiler.studio.empty() ? compiler.cxx : compiler.studio).string()});
  for (const toolchain::WindowsSdk& sdk : report.machine.windows_sdks)
    rows.push_back(
        {"Windows SDK " + sdk.version.to_string(), "system", sdk.root.string(), lacking(sdk.missing)});
  if (const std::optional<environment::Python>& python = report.python)
    rows.push_back({"Python " + python->full_version,
                    python->torch ? "torch " + python->torch->full_version : "no torch",
                    python->executable.string()});
  for (const toolchain::Gpu& gpu : report.gpus.gpus)
    rows.push_back({"GPU " + gpu.arch.to_string(),
                    gpu.arch.is_amd() ? "" : "driver " + report.gpus.nvidia_driver.to_string(), gpu.name});
  return rows;
}

Strings reasons_for(const resolve::Recipe& recipe) {
  const toolchain::Choice& choice = recipe.choice;
  const Backend& backend = recipe.cell.backend;
  Strings reasons;
  if (choice.must_install) {
    reasons.emplace_back("the toolkit is yet to be installed");
  } else if (choice.cuda || choice.rocm) {
    const Version& version = choice.cuda ? choice.cuda->version : choice.rocm->version;
    reasons.push_back(fmt::format(
        "the {} {}", version.series() == backend.version.series() ? "toolkit of" : "nearest toolkit to",
        backend.to_string()));
  }
  const toolchain::HostCompiler& compiler = *choice.compiler;
  if (choice.overrides_limits)
    reasons.emplace_back("an unsupported compiler, as asked");
  else if (compiler.is_msvc())
    reasons.emplace_back(choice.cuda ? "the newest toolset that it accepts and that accepts it"
                                     : "the newest toolset");
  else if (compiler.is_manylinux)
    reasons.emplace_back(is_file(compiler.cxx)
                             ? "gpuwheel's own compiler for manylinux"
                             : "gpuwheel's own compiler for manylinux, which is yet to be installed");
  else if (compiler.origin == "CXX" || compiler.origin == "CC")
    reasons.push_back(fmt::format("the compiler that {} names", compiler.origin));
  else
    reasons.emplace_back("the first compiler that fits");
  return reasons;
}

// Cells that get the same tools share a row.
std::vector<Strings> chosen_rows(const Report& report) {
  std::vector<Strings> rows;
  for (const resolve::Recipe& recipe : report.recipes) {
    const bool fits = !has_error(recipe.choice.findings);
    const Strings row = {report.recipes.size() == 1 ? recipe.title() : recipe.cell.backend.to_string(),
                         fits ? toolchain::summarise(recipe.choice) : "nothing fits"};
    if (std::ranges::find(rows, row) != rows.end()) continue;
    rows.push_back(row);
    if (fits) rows.push_back({"", join(reasons_for(recipe), "; ")});
  }
  return rows;
}

std::string closing_line(const Findings& findings) {
  const auto errors = std::ranges::count(findings, Severity::error, &Finding::severity);
  const auto warnings = std::ranges::count(findings, Severity::warning, &Finding::severity);
  if (errors > 0) return fmt::format("{} to fix before a build.\n", counted(errors, "fault"));
  const auto needs_uv = [](const Finding& finding) {
    return finding.id == "uv-missing" && finding.severity == Severity::warning;
  };
  if (std::ranges::any_of(findings, needs_uv)) return "Ready to build once uv is installed.\n";
  return warnings > 0 ? fmt::format("Ready to build, with {}.\n", counted(warnings, "warning"))
                      : "Ready to build.\n";
}

Value recipe_to_value(const resolve::Recipe& recipe) {
  const toolchain::Choice& choice = recipe.choice;
  const bool fits = !has_error(choice.findings);
  Value value = Value::table({{"id", recipe.title()},
                              {"backend", recipe.cell.backend.to_string()},
                              {"ok", fits},
                              {"install", choice.must_install},
                              {"toolkit", Value()},
                              {"compiler", Value()}});
  const auto tool = [](const Version& version, const Path& path) {
    return Value::table({{"version", version.to_string()}, {"path", path}});
  };
  if (choice.cuda && !choice.cuda->root.empty())
    value.set("toolkit", tool(choice.cuda->version, choice.cuda->root));
  if (choice.rocm && !choice.rocm->root.empty())
    value.set("toolkit", tool(choice.rocm->version, choice.rocm->root));
  if (choice.compiler) value.set("compiler", tool(choice.compiler->version, choice.compiler->cxx));
  if (fits) value.set("summary", toolchain::summarise(choice)).set("reasons", reasons_for(recipe));
  return value;
}

}  // namespace

std::vector<Strings> toolkit_rows(const toolchain::Machine& machine) {
  std::vector<Strings> rows;
  rows.reserve(machine.cuda.size() + machine.rocm.size());
  for (const toolchain::CudaToolkit& cuda : machine.cuda)
    rows.push_back(
        {"CUDA " + cuda.version.to_string(), cuda.origin, cuda.root.string(), lacking(missing_in(cuda))});
  for (const toolchain::RocmSdk& rocm : machine.rocm)
    rows.push_back({rocm.name(), rocm.origin, rocm.root.string(), lacking(rocm.missing_torch_headers)});
  return rows;
}

Value toolkits_to_value(const toolchain::Machine& machine) {
  Value toolkits = Value::array();
  const auto entry = [](Backend::Kind kind, const auto& toolkit, const Strings& missing) {
    return Value::table({{"backend", Backend{kind, toolkit.version.series()}.to_string()},
                         {"version", toolkit.version.to_string()},
                         {"path", toolkit.root},
                         {"origin", toolkit.origin},
                         {"missing", missing}});
  };
  for (const toolchain::CudaToolkit& cuda : machine.cuda)
    toolkits.push(entry(Backend::Kind::cuda, cuda, missing_in(cuda)));
  for (const toolchain::RocmSdk& rocm : machine.rocm)
    toolkits.push(entry(Backend::Kind::rocm, rocm, rocm.missing_torch_headers)
                      .set("packages", rocm.packages)
                      .set("targets", rocm.targets));
  return toolkits;
}

std::string describe(const Report& report) {
  std::string text = section("Found", found_rows(report)) + section("Chosen", chosen_rows(report));
  for (const Finding& finding : report.findings) text += report::format_finding(finding);
  return text + (report.findings.empty() ? "" : "\n") + closing_line(report.findings);
}

Value to_value(const Report& report) {
  Value compilers = Value::array();
  for (const toolchain::HostCompiler& compiler : report.machine.compilers)
    compilers.push(Value::table({{"name", compiler.family()},
                                 {"version", compiler.version.to_string()},
                                 {"path", compiler.cxx},
                                 {"origin", compiler.origin}}));
  Value cells = Value::array();
  for (const resolve::Recipe& recipe : report.recipes) cells.push(recipe_to_value(recipe));
  return Value::table({{"ok", !has_error(report.findings)},
                       {"findings", gpuwheel::to_value(report.findings)},
                       {"cells", cells},
                       {"toolkits", toolkits_to_value(report.machine)},
                       {"compilers", compilers},
                       {"gpus", to_strings(report.gpus.archs())}});
}

}  // namespace gpuwheel::doctor
