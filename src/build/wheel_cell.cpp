#include "build/wheel_cell.h"

#include "build/backend.h"
#include "build/gate.h"
#include "build/label.h"
#include "build/preflight.h"
#include "build/record.h"
#include "build/repair.h"
#include "build/variables.h"
#include "doctor/target.h"
#include "io/staged.h"
#include "source/build_system.h"
#include "wheel/tags.h"

namespace gpuwheel::build {
namespace {

struct Tools {
  environment::Python python;
  toolchain::Toolchain toolchain;
};

environment::TorchSource torch_source(const plan::Settings& settings) {
  if (const std::string mirror = variable("GPUWHEEL_TORCH_INDEX"); !mirror.empty()) return {mirror};
  if (!settings.torch_index.empty()) return {settings.torch_index};
  return {settings.torch_links, !settings.torch_links.empty()};
}

Tools prepare_tools(Job& job) {
  Tools tools;
  tools.python = environment::prepare_python(job.cell(), torch_source(job.settings()), job.runner());
  tools.toolchain = toolchain::prepare_toolchain(
      doctor::make_target({job.cell(), job.settings()}, tools.python, build_variables()).request);
  for (const Finding& note : tools.toolchain.notes) job.add_finding(note);
  job.log(fmt::format("Python {} at {}, torch {}, {}", tools.python.full_version, tools.python.executable,
                      tools.python.torch->full_version, tools.toolchain.summary));
  return tools;
}

environment::Session build_session(Job& job, const Tools& tools) {
  environment::Session session(tools.python, tools.toolchain.variables, job.runner());
  Variables& variables = session.variables();
  environment::borrow_development_files(tools.python, variables, job.runner());
  variables.set("NINJA_STATUS", "[%f/%t] ");
  // A compiler that is killed leaves large files behind; here they go with the job's folder.
  create_folder(job.work() / "t");
  for (const char* name : {"TMPDIR", "TEMP", "TMP"}) variables.set(name, (job.work() / "t").string());
  if (const unsigned jobs = job.run().options.jobs; jobs > 0)
    for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"})
      variables.set(name, std::to_string(jobs));
  job.log(join(changed_variables(Variables::inherited(), variables), "\n"));
  return session;
}

Path make_wheel(Job& job, const Tools& tools, Record& record) {
  require_label_facts(job);
  const Path project = prepare_source(job);
  environment::Session session = build_session(job, tools);
  const auto started = std::chrono::steady_clock::now();
  Path wheel = run_backend(job, session, project, record.files, record.compile_time);
  record.files = job.result().compiled + job.result().reused;
  record.compile_time = std::chrono::steady_clock::now() - started;
  if (job.settings().repair) wheel = repair_wheel(job, session, wheel, tools.toolchain.runtime_folders);
  // A run path into the copy would let the wheel load here, and nowhere else.
  remove_tree(job.work() / "s");
  return label_wheel(job, wheel, session, tools.toolchain);
}

bool serves_too(const Path& wheel, const PythonVersion& python) {
  return !wheel.empty() && wheel::fits_python(wheel::WheelName::of(wheel), python);
}

// Copies the wheel to the output folder, unless it is there already.
Path deliver(Job& job, const Path& wheel) {
  const Path artifact = job.run().options.out / wheel.filename();
  if (wheel == artifact) return artifact;
  if (const auto earlier = job.run().written.find(artifact); earlier != job.run().written.end())
    throw Error(fmt::format("{} made a wheel named {} too", earlier->second, wheel.filename()), "",
                "put what tells the two cells apart into `label`");
  copy_whole_file(wheel, artifact);
  return artifact;
}

}  // namespace

void build_wheel_cell(Job& job) {
  Run& run = job.run();
  CellResult& result = job.result();
  source::read_build_system(run.source.folder);
  // A cell that was built before may be up to date, and is checked only once that is ruled out.
  const bool built_before = is_file(job.record_file());
  if (!built_before && !pass_preflight(job)) return;
  const Tools tools = prepare_tools(job);
  const std::string shared_inputs = digest_inputs(
      job, Value::table({{"torch", tools.python.torch->full_version},
                         {"toolchain", tools.toolchain.record},
                         {"date", contains(job.settings().label, "{date}") ? build_date() : ""}}));
  const std::string inputs =
      fmt::format("{} {} {}", shared_inputs, tools.python.full_version, tools.python.prefix);

  Record record = Record::load(job.record_file());
  if (!run.options.force && record.is_current(inputs, run.options.out)) {
    result.status = Status::up_to_date;
    result.artifact = run.options.out / record.artifact;
    result.device_code = record.device_code;
    for (const Finding& finding : record.findings)
      if (finding.severity == Severity::warning) job.add_finding(finding);
  } else {
    if (built_before && !pass_preflight(job)) return;
    const auto earlier_findings = std::ssize(result.findings);
    const Path& shared = run.wheels_for_any_python[shared_inputs];
    const Path wheel = serves_too(shared, job.cell().python) ? shared : make_wheel(job, tools, record);
    if (!pass_gate(job, wheel, tools.python, tools.toolchain)) {
      result.status = Status::failed;
      job.add_finding({"wheel-refused", Severity::note, fmt::format("the refused wheel is {}", wheel), ""});
      return;
    }
    result.status = Status::built;
    result.artifact = deliver(job, wheel);
    record.inputs = inputs;
    record.device_code = result.device_code;
    record.findings.assign(result.findings.begin() + earlier_findings, result.findings.end());
    record.describe(result.artifact);
    record.save(job.record_file());
  }
  run.written.emplace(result.artifact, result.id);
  run.wheels_for_any_python[shared_inputs] = result.artifact;
}

}  // namespace gpuwheel::build
