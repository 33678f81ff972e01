#include "build/preflight.h"

#include "build/variables.h"
#include "doctor/doctor.h"
#include "toolchain/install_msvc.h"

namespace gpuwheel::build {

void offer_missing_compilers(const plan::Plan& plan) {
  std::vector<toolchain::Request> requests;
  for (const plan::PlannedCell& planned : plan.cells)
    if (planned.cell.target.os == host_os())
      requests.push_back(doctor::make_target(planned, std::nullopt, Variables::inherited()).request);
  toolchain::offer_msvc(requests);
}

bool pass_preflight(Job& job) {
  job.progress().begin("checking the machine");
  std::optional<environment::Python> python;
  if (!job.cell().interpreter().empty()) python = environment::probe_python(job.cell().interpreter());
  const Findings findings = doctor::check_before_build(
      job.run().source.folder, doctor::make_target(job.planned(), python, build_variables(job)));
  for (const Finding& finding : findings) job.add_finding(finding);
  if (has_error(findings)) job.result().status = Status::failed;
  return !has_error(findings);
}

}  // namespace gpuwheel::build
