#include "build/artifact.h"

#include "io/staged.h"

namespace gpuwheel::build {
namespace {

Path outdated_folder(const Job& job) {
  return job.run().options.out / ".outdated";
}

void set_aside(const Job& job, const Record& record) {
  const Path earlier = job.run().options.out / record.artifact;
  // A wheel for several Pythons may be the result of another cell of this run.
  if (job.run().written.contains(earlier) || !record.is_in(job.run().options.out)) return;
  create_folder(outdated_folder(job));
  replace_file(earlier, outdated_folder(job) / record.artifact);
}

void remove_outdated_folder_if_empty(const Job& job) {
  std::error_code not_empty;
  std::filesystem::remove(outdated_folder(job), not_empty);
}

void bring_back(const Job& job, const Record& record) {
  const Path place = job.run().options.out / record.artifact;
  if (is_file(place) || !record.is_in(outdated_folder(job))) return;
  replace_file(outdated_folder(job) / record.artifact, place);
  remove_outdated_folder_if_empty(job);
}

void note_outdated(Job& job, const Record& record) {
  if (record.is_in(outdated_folder(job)))
    job.add_finding({"artifact-outdated", Severity::note,
                     fmt::format("the cell's earlier file is now {}, which `publish` leaves out",
                                 from_working_folder(outdated_folder(job) / record.artifact)),
                     ""});
}

// A new file replaces the earlier one of its name. One with another name is still good if it was built from
// the same source, as with another label and other architectures.
void settle_earlier(Job& job, const Record& earlier, const Path& delivered) {
  if (!earlier.is_in(outdated_folder(job))) return;
  if (earlier.artifact == delivered.filename().string())
    remove_quietly(outdated_folder(job) / earlier.artifact);
  else if (earlier.source == job.run().snapshot.digest)
    bring_back(job, earlier);
  remove_outdated_folder_if_empty(job);
  note_outdated(job, earlier);
}

}  // namespace

bool keep_artifact(Job& job, const Record& record, const std::string& inputs) {
  Run& run = job.run();
  const bool same_inputs = !run.options.force && record.inputs == inputs && record.outside.hold(job);
  if (same_inputs) bring_back(job, record);
  if (!same_inputs || !record.is_in(run.options.out)) {
    set_aside(job, record);
    return false;
  }
  CellResult& result = job.result();
  result.status = Status::up_to_date;
  result.artifact = run.options.out / record.artifact;
  result.device_code = record.device_code;
  for (const Finding& finding : record.findings)
    if (finding.severity == Severity::warning) job.add_finding(finding);
  run.written.emplace(result.artifact, result.id);
  return true;
}

void withdraw_artifact(Job& job) {
  const Record record = Record::load(job.record_file());
  set_aside(job, record);
  note_outdated(job, record);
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
  settle_earlier(job, record, result.artifact);
  record.inputs = inputs;
  record.source = job.run().snapshot.digest;
  record.device_code = result.device_code;
  record.findings = result.findings;
  record.describe(result.artifact);
  record.save(job.record_file());
}

}  // namespace gpuwheel::build
