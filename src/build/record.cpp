#include "build/record.h"

#include "base/about.h"
#include "build/variables.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::build {
namespace {

constexpr int record_format = 1;

Value settings_value(const plan::Settings& settings, const Run& run) {
  Value value = Value::array();
  for (const auto* pairs : {&settings.env, &settings.config_settings}) {
    Value table = Value::table();
    for (const auto& [name, text] : *pairs) table.set(name, text);
    value.push(table);
  }
  for (const Path& patch : settings.patches) value.push(sha256_hex(run.patches.at(patch)));
  for (const Strings& command : settings.before) value.push(command);
  value.push(settings.label).push(settings.requirements).push(settings.test).push(settings.test_requirements);
  value.push(settings.trim_archs)
      .push(settings.emulate_gpu)
      .push(settings.require_device_code)
      .push(settings.allow_missing_kernels)
      .push(static_cast<int>(settings.pin_torch));
  return value.push(settings.repair).push(settings.repair_exclude).push(settings.allow_unsupported_compiler);
}

}  // namespace

std::string digest_inputs(const Job& job, const Value& tools) {
  const source::Snapshot& snapshot = job.run().snapshot;
  return sha256_hex(to_compact_json(Value::table({
      {"gpuwheel", program_version()},
      {"source", snapshot.digest},
      {"backend", job.cell().backend.to_string()},
      {"archs", to_strings(job.cell().archs)},
      {"settings", settings_value(job.settings(), job.run())},
      {"variables", influential_variables(job)},
      {"tools", tools},
  })));
}

Record Record::load(const Path& file) {
  try {
    const Value json = read_json(file);
    if (json["format"].integer() != record_format) return {};
    return {.inputs = json["inputs"].text(),
            .artifact = json["artifact"].text(),
            .sha256 = json["sha256"].text(),
            .status = {FileStatus::Kind::file, static_cast<std::uint64_t>(json["size"].integer()),
                       json["modified"].integer()},
            .files = static_cast<int>(json["files"].integer()),
            .compile_time = Seconds(json["compile_seconds"].real()),
            .device_code = json["device_code"].strings(),
            .findings = findings_from(json["findings"]),
            .source = json["source"].text(),
            .outside = {json["outside_files"].strings(), json["outside_digest"].text()}};
  } catch (const Error&) {
    return {};
  }
}

void Record::save(const Path& file) const {
  write_file(file, to_json(Value::table({{"format", record_format},
                                         {"inputs", inputs},
                                         {"artifact", artifact},
                                         {"sha256", sha256},
                                         {"size", status.size},
                                         {"modified", status.modified},
                                         {"files", files},
                                         {"compile_seconds", compile_time.count()},
                                         {"device_code", device_code},
                                         {"findings", to_value(findings)},
                                         {"source", source},
                                         {"outside_files", outside.paths},
                                         {"outside_digest", outside.digest}})));
}

void Record::describe(const Path& path) {
  artifact = path.filename().string();
  sha256 = sha256_file(path);
  status = status_of(path);
}

bool Record::is_in(const Path& folder) const {
  const FileStatus now = status_of(folder / artifact);
  return now.kind == FileStatus::Kind::file && now.size == status.size &&
         (now.modified == status.modified || sha256_file(folder / artifact) == sha256);
}

}  // namespace gpuwheel::build
