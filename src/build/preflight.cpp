#include "build/preflight.h"

#include "build/variables.h"
#include "doctor/doctor.h"

namespace gpuwheel::build {

bool pass_preflight(Job& job) {
  job.progress().begin("checking the machine");
  std::optional<environment::Python> python;
  if (!job.cell().interpreter.empty()) python = environment::probe_python(job.cell().interpreter);
  const Findings findings = doctor::check_before_build(
      job.run().source.folder, doctor::make_target(job.planned(), python, build_variables()));
  for (const Finding& finding : findings) job.add_finding(finding);
  if (has_error(findings)) job.result().status = Status::failed;
  return !has_error(findings);
}

}  // namespace gpuwheel::build
