#include "steps/record.h"

#include "base/error.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::steps {
namespace {

constexpr int record_format = 1;

}  // namespace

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
            .outside = {json["outside_files"].strings(), json["outside_digest"].text()},
            .fixes = fixes::applied_from(json["fixes"])};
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
                                         {"outside_digest", outside.digest},
                                         {"fixes", to_value(fixes, true)}})));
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

}  // namespace gpuwheel::steps
