#include "build/wheel_cell.h"

#include "build/artifact.h"
#include "build/backend.h"
#include "build/compiling.h"
#include "build/gate.h"
#include "build/label.h"
#include "build/preflight.h"
#include "build/repair.h"
#include "build/variables.h"
#include "build/workspace.h"
#include "compile/header_alias.h"
#include "doctor/target.h"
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
      doctor::make_target(job.planned(), tools.python, build_variables(job)).request);
  for (const Finding& note : tools.toolchain.notes) job.add_finding(note);
  job.log(fmt::format("Python {} at {}, torch {}, {}", tools.python.full_version, tools.python.executable,
                      tools.python.torch->full_version, tools.toolchain.summary));
  return tools;
}

environment::Session build_session(Job& job, const Tools& tools) {
  environment::Session session(tools.python, tools.toolchain.variables, job.runner());
  Variables& variables = session.variables();
  // An inherited one is dropped, since it may hold another torch.
  if (const auto path = job.settings().env.find("PYTHONPATH"); path != job.settings().env.end())
    variables.set(path->first, path->second);
  environment::borrow_development_files(tools.python, variables, job.runner());
  compile::offer_header_alias(variables, tools.python.torch->folder / "include", job.work() / "torch");
  set_compile_variables(job, variables);
  return session;
}

Path make_wheel(Job& job, const Tools& tools, Record& record) {
  const Path project = prepare_source(job);
  environment::Session session = build_session(job, tools);
  const auto started = std::chrono::steady_clock::now();
  const std::int64_t began = wall_clock();
  Path wheel;
  with_launcher(job, session.variables(), job.work() / "s",
                [&] { wheel = run_backend(job, session, project, record.files, record.compile_time); });
  record.files = job.result().compiled + job.result().reused;
  record.compile_time = std::chrono::steady_clock::now() - started;
  record.outside =
      find_outside_files(job, session.variables(), began, wheel::WheelName::of(wheel).platform != "any");
  if (job.settings().repair) wheel = repair_wheel(job, session, wheel, tools.toolchain.runtime_folders);
  // A run path into the copy would let the wheel load here, and nowhere else.
  remove_tree(job.work() / "s");
  return label_wheel(job, wheel, session, tools.toolchain);
}

// The wheel of an earlier cell, if it serves this Python too; else empty.
Path borrow_wheel(const Job& job, const std::string& shared_inputs, Record& record) {
  const Run& run = job.run();
  const auto maker = run.wheels_for_any_python.find(shared_inputs);
  if (maker == run.wheels_for_any_python.end()) return {};
  const Record made = Record::load(run.record_file(maker->second));
  if (!made.inputs.starts_with(shared_inputs) || !made.is_in(run.options.out) ||
      !wheel::fits_python(wheel::WheelName::of(made.artifact), job.cell().python()))
    return {};
  record.outside = made.outside;
  return run.options.out / made.artifact;
}

}  // namespace

void build_wheel_cell(Job& job) {
  Run& run = job.run();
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
  if (!keep_artifact(job, record, inputs)) {
    if (built_before && !pass_preflight(job)) return;
    Path wheel = borrow_wheel(job, shared_inputs, record);
    if (wheel.empty()) wheel = make_wheel(job, tools, record);
    if (pass_gate(job, wheel, tools.python, tools.toolchain))
      deliver_artifact(job, wheel, record, inputs);
    else
      refuse_artifact(job, wheel);
  }
  if (!job.result().artifact.empty()) run.wheels_for_any_python[shared_inputs] = job.cell();
}

}  // namespace gpuwheel::build
