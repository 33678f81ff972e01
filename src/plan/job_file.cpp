#include "plan/job_file.h"

#include "base/error.h"
#include "io/text_file.h"

namespace gpuwheel::plan {
namespace {

constexpr int job_format = 1;

}  // namespace

std::string job_file_text(const std::vector<JobProject>& projects) {
  Value list = Value::array();
  for (const JobProject& project : projects) {
    Value needed = Value::array();
    for (const NeededWheel& wheel : project.needed)
      needed.push(Value::table({{"cell", wheel.cell}, {"file", wheel.file}, {"url", wheel.url}}));
    list.push(Value::table({{"position", project.position},
                            {"name", project.name},
                            {"revision", project.revision},
                            {"cells", project.cells},
                            {"needed", needed}}));
  }
  return to_json(Value::table({{"format", job_format}, {"projects", list}}));
}

std::vector<JobProject> read_job_file(const Path& file) {
  const Value json = read_json(file);
  if (json["format"].integer() != job_format || json["projects"].items().empty())
    throw Error::usage(fmt::format("`{}` describes no job", file), "",
                       "name a file that `gpuwheel ci jobs --out` of this gpuwheel wrote");
  std::vector<JobProject> projects;
  for (const Value& project : json["projects"].items()) {
    projects.push_back({static_cast<std::size_t>(project["position"].integer()), project["name"].text(),
                        project["revision"].text(), project["cells"].strings()});
    for (const Value& wheel : project["needed"].items())
      projects.back().needed.push_back({wheel["cell"].text(), wheel["file"].text(), wheel["url"].text()});
  }
  return projects;
}

}  // namespace gpuwheel::plan
