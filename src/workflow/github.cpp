#include "workflow/github.h"

#include <algorithm>
#include <cmath>

#include "base/embedded.h"
#include "base/url.h"
#include "io/text_file.h"
#include "source/git.h"
#include "workflow/origin.h"
#include "workflow/template.h"

namespace gpuwheel::workflow {
namespace {

constexpr std::string_view workflow_path = ".github/workflows/gpuwheel.yml";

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

void add_triggers(const plan::CiSettings& ci, const Repository& repository, TemplateValues& values) {
  Strings paths = ci.paths;
  for (const std::string& own : {repository.config, std::string(workflow_path)})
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

// Where the workflow in `text` gets gpuwheel, if that is a git URL.
std::string git_requirement_in(const std::string& text) {
  for (const std::string& whole : split_lines(text))
    if (std::string_view line = whole; consume(line, "  GPUWHEEL_PACKAGE: \"") &&
                                       consume_suffix(line, "\"") && line.starts_with("git+https://") &&
                                       percent_encode(line, "+:/@#=%") == line)
      return std::string(line);
  return {};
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
  const bool has_index = !matrix.plan.cells[0].library && (!github || ci.pages);
  const bool all_have_code = std::ranges::all_of(matrix.plan.cells, [](const plan::PlannedCell& planned) {
    return planned.settings.require_device_code;
  });
  const std::string destination =
      replace_all(replace_all(ci.publish, "{repository}", "${{ github.repository }}"), "{tag}",
                  "${{ github.ref_type == 'tag' && github.ref_name || 'untagged' }}");
  values.insert({{"publish", "yes"},
                 {"destination", yaml_text(destination)},
                 {"release", release_condition(ci)},
                 {"s3", on_if(s3)},
                 {"github", on_if(github)},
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

bool has_source_elsewhere(const plan::PlannedCell& planned) {
  return planned.library && !planned.library->git.empty();
}

// A contributor's `origin` is a fork, and `upstream` the owner's.
std::string repository_of_clone(const Path& root) {
  for (const char* remote : {"upstream", "origin"})
    if (std::string name =
            repository_of_remote(source::ask_git(root, {"remote", "get-url", remote}).value_or(""));
        !name.empty())
      return name;
  return {};
}

std::string within(const Path& root, const Path& path) {
  const auto whole = [](const Path& one) { return std::filesystem::absolute(one / "").lexically_normal(); };
  std::string relative = whole(path).lexically_relative(whole(root)).generic_string();
  if (relative.ends_with('/')) relative.pop_back();
  if (relative.empty() || relative == ".." || relative.starts_with("../") || contains(relative, "${{"))
    throw Error::usage(fmt::format("a workflow in `{}` cannot reach `{}`", root, path), "",
                       "name a folder inside the repository");
  return relative;
}

Findings workflow_notes(const Path& root, const Matrix& matrix, const Repository& repository) {
  Findings notes = matrix.plan.notes;
  const auto warn = [&](const std::string& message, const std::string& hint) {
    notes.push_back({"configuration", Severity::warning, message, hint});
  };
  if (matrix.ci.install.empty())
    warn(
        "this gpuwheel came from no git URL that a runner can reach, so the workflow does not know where to "
        "get it",
        "set `install` in [ci], or the repository's Actions variable GPUWHEEL_PACKAGE, to such a URL");
  if (repository.name.empty())
    warn("the repository's name is not known, so the workflow runs in any that is not a fork",
         R"(set repository = "owner/name" in [ci])");
  if (const std::string below(trim(source::ask_git(root, {"rev-parse", "--show-prefix"}).value_or("")));
      !below.empty())
    warn("GitHub reads workflows only at the top of a repository",
         fmt::format("run `gpuwheel ci github --project {}` there", below));
  return notes;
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
      {"source-elsewhere", on_if(std::ranges::all_of(matrix.plan.cells, has_source_elsewhere))},
      {"shards", on_if(ci.shards > 1)},
      {"build-needs", ci.shards > 1 ? "[plan, compile]" : "plan"},
      {"time-limit", fmt::format("{}m", minutes)},
      // The rest is for checking out, and for saving the cache.
      {"timeout", std::to_string(minutes + 30)}};
  for (const auto& [name, action] : ci_data()["actions"].members()) values[name] = action.text();
  add_installing(ci.install, values);
  add_triggers(ci, repository, values);
  add_publishing(matrix, values);
  return render(embedded_file("ci/github.yml.in"), values);
}

std::string repository_of_remote(std::string_view url) {
  url = trim(url);
  for (const std::string_view suffix : {"/", ".git"}) consume_suffix(url, suffix);
  const Strings parts = split(url, "/:@");
  if (parts.size() < 3 || lower(parts[parts.size() - 3]) != "github.com") return {};
  const std::string name = parts[parts.size() - 2] + "/" + parts.back();
  return plan::is_repository_name(name) ? name : "";
}

WorkflowFile prepare_workflow(const Path& root, const Path& project, bool checking) {
  Repository repository{.project = within(root, root / project)};
  Matrix matrix = read_matrix((root / project).lexically_normal());
  if (matrix.plan.cells.empty())
    throw Error::usage("the configuration leaves no cell", "", "`gpuwheel plan` gives the reasons");
  repository.name = matrix.ci.repository.empty() ? repository_of_clone(root) : matrix.ci.repository;
  if (!matrix.config_file.empty()) repository.config = within(root, matrix.config_file);

  const Path path = (root / workflow_path).lexically_normal();
  const std::string old = is_file(path) ? read_text(path) : "";
  if (matrix.ci.install.empty()) {
    // A check must not depend on how each contributor installed gpuwheel.
    const std::string own = own_git_requirement();
    matrix.ci.install = own.empty() || (checking && !old.empty()) ? git_requirement_in(old) : own;
  }
  WorkflowFile file{.path = path,
                    .text = github_workflow(matrix, repository),
                    .notes = workflow_notes(root, matrix, repository)};
  file.current = old == file.text;
  file.foreign = !trim(old).empty() && !old.starts_with("# Written by `gpuwheel ci github`");
  return file;
}

}  // namespace gpuwheel::workflow
