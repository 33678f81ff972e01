#include "build/artifact.h"

#include "io/staged.h"

namespace gpuwheel::build {

bool keep_artifact(Job& job, const Record& record, const std::string& inputs) {
  Run& run = job.run();
  if (run.options.force || !record.is_current(inputs, run.options.out)) return false;
  CellResult& result = job.result();
  result.status = Status::up_to_date;
  result.artifact = run.options.out / record.artifact;
  result.device_code = record.device_code;
  for (const Finding& finding : record.findings)
    if (finding.severity == Severity::warning) job.add_finding(finding);
  run.written.emplace(result.artifact, result.id);
  return true;
}

void refuse_artifact(Job& job, const Path& file) {
  job.result().status = Status::failed;
  job.add_finding(
      {"artifact-refused", Severity::note, fmt::format("the refused file is {}", job.kept(file)), ""});
}

void deliver_artifact(Job& job, const Path& file, Record& record, const std::string& inputs) {
  CellResult& result = job.result();
  result.artifact = job.run().options.out / file.filename();
  // A wheel that serves several Pythons is there already.
  if (file != result.artifact) {
    if (const auto [earlier, is_new] = job.run().written.emplace(result.artifact, result.id); !is_new)
      throw Error(fmt::format("{} made a file named {} too", earlier->second, file.filename()), "",
                  "put what tells the two cells apart into `label`");
    copy_whole_file(file, result.artifact);
  }
  result.status = Status::built;
  record.inputs = inputs;
  record.device_code = result.device_code;
  record.findings = result.findings;
  record.describe(result.artifact);
  record.save(job.record_file());
}

}  // namespace gpuwheel::build
