#include "workflow/github.h"

#include <algorithm>
#include <cmath>

#include "base/embedded.h"
#include "workflow/template.h"

namespace gpuwheel::workflow {
namespace {

// A JSON string is a YAML string. The configuration has refused `${{` in it.
std::string yaml_text(const std::string& text) {
  return text.empty() ? "" : to_compact_json(text);
}

std::string yaml_list(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(to_compact_json(item));
  return items.empty() ? "" : "[" + join(quoted, ", ") + "]";
}

std::string on_if(bool condition) {
  return condition ? "yes" : "";
}

// A filter reads these characters as a pattern, as in `c++/gpuwheel.toml`.
std::string literal_filter(std::string_view path) {
  std::string filter;
  for (const char c : path) {
    if (contains("*?+[]!", {&c, 1})) filter += '\\';
    filter += c;
  }
  return filter;
}

void add_triggers(const plan::CiSettings& ci, const Repository& repository, TemplateValues& values) {
  Strings paths = ci.paths;
  for (const std::string& own : {literal_filter(repository.config), std::string(workflow_path)})
    if (!ci.paths.empty() && !own.empty() && !includes(paths, own)) paths.push_back(own);
  values["push"] = on_if(!ci.branches.empty() || !ci.tags.empty());
  values["branches"] = yaml_list(ci.branches);
  values["tags"] = yaml_list(ci.tags);
  values["paths"] = yaml_list(paths);
  values["schedule"] = yaml_text(ci.schedule);
  values["own"] = repository.name.empty() ? "!github.event.repository.fork"
                                          : fmt::format("github.repository == '{}'", repository.name);
}

void add_installing(const std::string& install, TemplateValues& values) {
  const bool from_source = install.empty() || install.starts_with("git+") || install.ends_with(".tar.gz");
  values["package"] = yaml_text(install);
  values["wheel-folder"] = on_if(install.ends_with('/') && !from_source);
  values["build-packages"] = from_source ? join(ci_data()["build-packages"].strings(), " ") : "";
}

// The runs that upload. A pull request or a run by hand is never one.
std::string release_condition(const plan::CiSettings& ci) {
  if (ci.upload_on == "tags") return "github.event_name == 'push' && github.ref_type == 'tag'";
  const std::string event = ci.schedule.empty()
                                ? "github.event_name == 'push'"
                                : "(github.event_name == 'push' || github.event_name == 'schedule')";
  return ci.upload_on == "branches" && !ci.tags.empty() ? event + " && github.ref_type == 'branch'" : event;
}

void add_publishing(const Matrix& matrix, TemplateValues& values) {
  const plan::CiSettings& ci = matrix.ci;
  if (ci.publish.empty()) return;
  const bool s3 = ci.publish.starts_with("s3://");
  const bool github = ci.publish.starts_with("github:");
  const bool is_library = !matrix.is_farm && matrix.plan.cells[0].library;
  if (ci.pages && is_library)
    throw Error::usage("`pages` in [ci] is for wheels", "a library's archives have no index", "remove it");
  const bool has_index = !is_library && (!github || ci.pages);
  const bool all_have_code = std::ranges::all_of(matrix.plan.cells, [](const plan::PlannedCell& planned) {
    return planned.settings.require_device_code;
  });
  // A release holds 1000 assets, so each run of a farm makes its own.
  const char* tag = matrix.is_farm ? "wheels-${{ github.run_number }}"
                                   : "${{ github.ref_type == 'tag' && github.ref_name || 'untagged' }}";
  const std::string destination =
      replace_all(replace_all(ci.publish, "{repository}", "${{ github.repository }}"), "{tag}", tag);
  values.insert({{"publish", "yes"},
                 {"destination", yaml_text(destination)},
                 {"release", release_condition(ci)},
                 {"s3", on_if(s3)},
                 {"github", on_if(github)},
                 {"folder", on_if(!s3 && !github)},
                 {"role", yaml_text(ci.role)},
                 {"keys", on_if(s3 && ci.role.empty())},
                 {"region", yaml_text(ci.region)},
                 {"endpoint", yaml_text(ci.endpoint)},
                 {"environment", yaml_text(ci.environment)},
                 {"pages", on_if(ci.pages)},
                 {"index", on_if(has_index)},
                 // Until the next tag, the version is usually one that is published.
                 {"dry-run-options", ci.upload_on == "tags" ? " --warn-of-conflicts" : ""},
                 {"skip-options", R"( --published "$RUNNER_TEMP/published.json")"},
                 {"publish-options", std::string(ci.public_read ? " --public-read" : "") +
                                         (all_have_code ? "" : " --allow-no-device-code")},
                 {"upload-options", ci.pages ? " --pages pages --upload" : " --upload"}});
}

// gpuwheel.exe comes only with a packaged gpuwheel, and nobody else may accept Microsoft's licence.
void add_wine(const plan::CiSettings& ci, TemplateValues& values) {
  const Strings& runner = ci.runners.at(Os::windows);
  if (!is_hosted_runner(runner) || !runner[0].starts_with("ubuntu-")) return;
  const std::string subject = fmt::format("cannot build the Windows cells on {}", runner[0]);
  if (!ci.accept_msvc_license)
    throw Error::usage(subject, "each job has to install MSVC, which comes under Microsoft's licence",
                       "`gpuwheel toolkit install msvc` names the licence; if you accept it, set "
                       "`accept-msvc-license = true` in [ci]");
  if (!values["build-packages"].empty())
    throw Error::usage(subject, "a gpuwheel that is built from source has no gpuwheel.exe beside it",
                       "set `install` in [ci] to gpuwheel's Linux wheel, or to a folder of its wheels");
  values["wine-packages"] = join(ci_data()["wine-packages"].strings(), " ");
}

bool has_source_elsewhere(const plan::PlannedCell& planned) {
  return planned.library && !planned.library->git.empty();
}

}  // namespace

std::string github_workflow(const Matrix& matrix, const Repository& repository) {
  const plan::CiSettings& ci = matrix.ci;
  const auto minutes = static_cast<int>(std::ceil(ci.time_limit.count() / 60));
  const Strings& runner = ci.runners.at(Os::linux);
  // Building on a large runner does not call for planning on one, but a folder is only on that machine.
  const bool own_runner = !ci.publish.empty() && !contains(ci.publish, ":");
  TemplateValues values{
      {"project", yaml_text(repository.project == "." ? "." : "./" + repository.project)},
      {"runner", own_runner ? yaml_list(runner) : ci_data()["runners"]["linux"].text()},
      {"source-elsewhere",
       on_if(!matrix.is_farm && std::ranges::all_of(matrix.plan.cells, has_source_elsewhere))},
      {"shards", on_if(ci.shards > 1)},
      {"build-needs", ci.shards > 1 ? "[plan, compile]" : "plan"},
      {"time-limit", fmt::format("{}m", minutes)},
      {"timeout", std::to_string(minutes + job_margin.count())}};
  for (const auto& [name, action] : ci_data()["actions"].members()) values[name] = action.text();
  add_installing(ci.install, values);
  add_wine(ci, values);
  add_triggers(ci, repository, values);
  add_publishing(matrix, values);
  const std::string_view jobs = embedded_file(matrix.is_farm ? "ci/farm.yml.in" : "ci/github.yml.in");
  return render(fmt::format("{}{}", embedded_file("ci/parts.yml.in"), jobs), values);
}

}  // namespace gpuwheel::workflow
