#include "plan/fetched_project.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/secrets.h"
#include "io/parallel.h"
#include "io/simple_index.h"
#include "plan/job_file.h"
#include "platform/files.h"
#include "source/git.h"
#include "source/sdist.h"
#include "source/subfolder.h"
#include "source/tags.h"

namespace gpuwheel::plan {
namespace {

constexpr std::size_t fetches_at_once = 4;

// Where the projects are listed: on the command line, or in a farm's file.
struct ProjectList {
  std::vector<ProjectEntry> entries;
  std::optional<Config> farm{};
  Path farm_folder{};  // empty for the command line
  bool farm_is_fetched = false;
  Path config_file{};  // --config, for the sources of the command line
};

// The name that the project probably has, for choosing and for reporting a project that is not fetched.
std::string likely_name(const ProjectEntry& entry) {
  if (!entry.name.empty()) return entry.name;
  if (const auto location = source::parse_git_location(entry.source))
    return normal_project_name(
        (location->subdirectory.empty() ? Path(location->url).stem() : location->subdirectory).string());
  const std::string last = Path(entry.source.substr(0, entry.source.find_first_of("?#"))).filename().string();
  const std::string name = source::requirement_name(last);
  return normal_project_name(name.empty() ? "project" : name);
}

Release release_of(const FetchedProject& fetched, const ProjectEntry& entry, const Options& options) {
  const Project& project = fetched.project;
  const source::Source& source = fetched.result.source;
  const bool is_checkout = source.fetched && source::parse_git_location(entry.source);
  const auto names_commit = [](const Layer& layer) {
    return contains(layer.keys["label"].text(), "{commit}");
  };
  Release release{.version = entry.version};
  if (release.version.empty() && !project.version.empty()) release = {project.version, true};
  if (release.version.empty()) release.version = project.sdist_version;
  if (release.version.empty() && is_checkout) release.version = source::tagged_version(source.folder);
  // Asking git costs a process, which a farm of hundreds of folders would notice.
  const bool label_has_commit = contains(options.label.value_or(""), "{commit}") ||
                                std::ranges::any_of(fetched.config.layers, names_commit);
  if (is_checkout || (label_has_commit && !source.fetched))
    release.commit = source::ask_git(source.folder, {"rev-parse", "HEAD"}).value_or("");
  release.revision = is_checkout ? release.commit : project.sdist_version;
  return release;
}

void name_project(FetchedProject& fetched, const ProjectEntry& entry, const Options& options) {
  if (fetched.project.name.empty()) fetched.project.name = entry.name;
  const std::string& told = entry.name.empty() ? fetched.project.name : entry.name;
  // The name becomes part of file names, and the project's files may hold anything.
  const bool is_usable = !told.empty() && source::requirement_name(told) == told;
  fetched.result.name = normal_project_name(is_usable ? told : fetched.result.source.name);
  fetched.result.release = release_of(fetched, entry, options);
}

Config own_config(const ProjectList& list, const Path& folder) {
  // A farm's file may lie in the folder of one of its projects.
  if (list.farm && std::filesystem::equivalent(folder, list.farm_folder)) return {};
  Config config = find_config(folder, list.config_file);
  if (!config.projects.empty())
    throw Error::usage(fmt::format("`{}` has [[project]] tables of its own", config.reader.file()), "",
                       "build that farm by itself, or name its projects one by one");
  if (list.farm && config.is_library)
    throw Error::usage(fmt::format("`{}` describes a library", config.reader.file()),
                       "[[project]] tables are for wheels", "build the library by itself");
  return config;
}

// A package that compiles nothing may be just what a configuration or a CPU cell is meant for.
source::Source with_extension(const source::Source& source, const ProjectList& list, const Options& options) {
  if (options.no_fixes) return source;
  return source::with_extension_folder(
      source, !list.farm && options.config.empty() && !includes(options.backend, "cpu"));
}

FetchedProject fetch_one(const ProjectList& list, std::size_t position, const Options& options) {
  const ProjectEntry& entry = list.entries[position];
  FetchedProject fetched{.result = {.name = likely_name(entry), .position = position},
                         .origin = entry.where.empty() ? mask_urls(entry.source) : entry.where};
  source::Source& source = fetched.result.source;
  bool is_users_fault = false;
  try {
    const bool follows_tags = entry.revision.empty() && !entry.tag.empty();
    source =
        source::fetch_source(entry.source, list.farm_folder,
                             follows_tags ? source::newest_tag(entry.source, entry.tag) : entry.revision);
    source = with_extension(source, list, options);
    fetched.project = read_project(source.folder);
    is_users_fault = !source.fetched || !list.config_file.empty();
    fetched.config = own_config(list, source.folder);
  } catch (const Error& error) {
    if (is_users_fault) throw;
    fetched.result.failure = error;
    return fetched;
  }
  fetched.has_foreign_config = !is_users_fault && !fetched.config.reader.file().empty();
  source.fetched |= list.farm_is_fetched;
  if (list.farm) fetched.config = config_in_farm(std::move(fetched.config), *list.farm, entry);
  name_project(fetched, entry, options);
  return fetched;
}

void fetch_some(const ProjectList& list, const std::vector<std::size_t>& positions, const Options& options,
                std::vector<FetchedProject>& fetched) {
  const std::size_t first = fetched.size();
  fetched.resize(first + positions.size());
  for_each_parallel(positions.size(), fetches_at_once,
                    [&](std::size_t i) { fetched[first + i] = fetch_one(list, positions[i], options); });
}

const FetchedProject* find_named(const std::vector<FetchedProject>& fetched, const std::string& name) {
  const auto found = std::ranges::find_if(
      fetched, [&](const FetchedProject& project) { return project.result.name == name; });
  return found == fetched.end() ? nullptr : &*found;
}

// Only a project's files tell its name for sure. The projects that are unlikely to have one of the names are
// fetched only if the likely ones turn out not to.
std::vector<FetchedProject> fetch_named(const ProjectList& list, const Strings& names,
                                        const Options& options) {
  std::vector<std::size_t> likely;
  std::vector<std::size_t> unlikely;
  for (std::size_t position = 0; position < list.entries.size(); ++position)
    (names.empty() || includes(names, likely_name(list.entries[position])) ? likely : unlikely)
        .push_back(position);
  std::vector<FetchedProject> fetched;
  fetch_some(list, likely, options, fetched);
  if (names.empty()) return fetched;

  const auto is_missing = [&](const std::string& name) { return find_named(fetched, name) == nullptr; };
  if (std::ranges::any_of(names, is_missing)) fetch_some(list, unlikely, options, fetched);
  if (const auto missing = std::ranges::find_if(names, is_missing); missing != names.end()) {
    Strings known;
    for (const FetchedProject& project : fetched) known.push_back(project.result.name);
    throw Error::usage(fmt::format("--project: there is no project `{}`", printable(*missing)), "",
                       did_you_mean(nearest(*missing, known)));
  }
  std::erase_if(fetched,
                [&](const FetchedProject& project) { return !includes(names, project.result.name); });
  std::ranges::sort(fetched, {}, [](const FetchedProject& project) { return project.result.position; });
  return fetched;
}

std::vector<FetchedProject> fetch_job(ProjectList& list, const Options& options) {
  std::vector<std::size_t> positions;
  for (const JobProject& project : read_job_file(options.job)) {
    if (!list.farm || project.position >= list.entries.size())
      throw Error::usage(fmt::format("`{}` is a job of another farm", options.job),
                         fmt::format("the configuration has no [[project]] for {}", printable(project.name)),
                         "run `gpuwheel ci jobs --out` again");
    list.entries[project.position].revision = project.revision;
    positions.push_back(project.position);
  }
  std::vector<FetchedProject> fetched;
  fetch_some(list, positions, options, fetched);
  return fetched;
}

// The likely name of a project that was not fetched is a guess, and must not fail the others.
void make_names_unique(std::vector<FetchedProject>& fetched) {
  std::map<std::string, const FetchedProject*> owners;
  for (const FetchedProject& project : fetched) {
    if (project.result.failure) continue;
    const auto [owner, is_new] = owners.emplace(project.result.name, &project);
    if (!is_new)
      throw Error::usage(
          fmt::format("two projects are named `{}`", project.result.name),
          printable(fmt::format("{} and {}", owner->second->origin, project.origin)),
          "build them in separate runs, or set `name` in [[project]] if the wheels have another");
  }
  for (FetchedProject& project : fetched)
    while (project.result.failure && !owners.emplace(project.result.name, &project).second)
      project.result.name += fmt::format("-{}", project.result.position + 1);
}

ProjectList farm_list(Config config, bool is_fetched) {
  const Path folder = std::filesystem::absolute(config.reader.file()).parent_path();
  std::vector<ProjectEntry> entries = std::exchange(config.projects, {});
  return {std::move(entries), std::move(config), folder, is_fetched};
}

}  // namespace

FetchedProjects fetch_projects(const Strings& sources, const Options& options) {
  Strings names;
  for (const std::string& name : split(join(options.projects, ","), ", "))
    names.push_back(normal_project_name(name));
  ProjectList list{.config_file = options.config};
  for (const std::string& source : sources.empty() ? Strings{""} : sources)
    list.entries.push_back({.source = source});

  if (Config given = options.config.empty() ? Config() : find_config({}, options.config);
      !given.projects.empty()) {
    if (!sources.empty())
      throw Error::usage(fmt::format("`{}` names its own projects", options.config), "",
                         "leave out the sources, and choose among its projects with --project");
    list = farm_list(std::move(given), false);
  } else if (list.entries.size() == 1) {
    FetchedProject only{
        .result = {.source = with_extension(source::fetch_source(list.entries[0].source), list, options)}};
    only.project = read_project(only.result.source.folder);
    only.config = find_config(only.result.source.folder, options.config);
    if (!only.config.projects.empty()) {
      list = farm_list(std::move(only.config), only.result.source.fetched);
    } else if (names.empty() && options.job.empty()) {
      name_project(only, list.entries[0], options);
      return {{std::move(only)}, true};
    }
  }
  FetchedProjects fetched{options.job.empty() ? fetch_named(list, names, options) : fetch_job(list, options)};
  make_names_unique(fetched.list);
  return fetched;
}

}  // namespace gpuwheel::plan
