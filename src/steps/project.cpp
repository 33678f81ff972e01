#include "steps/project.h"

#include "base/error.h"
#include "fixes/regex.h"
#include "io/text_file.h"
#include "source/build_scripts.h"
#include "source/build_system.h"
#include "source/git.h"

namespace gpuwheel::steps {
namespace {

source::Source library_source(const plan::Library& library, const source::Source& project) {
  if (!library.git.empty()) return {source::check_out({library.git, library.commit}), project.name, true};
  return library.folder.empty() ? project : source::fetch_source(library.folder.string());
}

// The names of the files that a Python script may import or run, from the project's folder.
Strings modules_named_in(std::string_view script) {
  static const fixes::Regex import(
      R"(^\s*(?:from\s+([\w.]+)\s+)?import\s+\(?\s*([\w., ]+)|["']([\w/]+)\.py["'])");
  Strings names;
  for (const fixes::Groups& groups : import.find_all(script)) {
    Strings modules{std::string(groups[1]), std::string(groups[3])};
    for (const std::string& word : split(groups[2], ", "))
      modules.push_back(groups[1].empty() ? word : fmt::format("{}.{}", groups[1], word));
    for (const std::string& module : modules)
      if (const std::string stem = join(split(module, "."), "/"); !stem.empty())
        append(names, Strings{stem + ".py", stem + "/__init__.py"});
  }
  return names;
}

std::string read_build_scripts(const source::Snapshot& snapshot) {
  std::map<Path, Path> other_modules;
  std::vector<Path> waiting;
  for (const source::Item& item : snapshot.items) {
    if (item.kind != source::Item::Kind::file) continue;
    if (source::is_build_script(item.name, snapshot.project))
      waiting.push_back(item.origin);
    else if (item.name.extension() == ".py")
      other_modules[item.name] = item.origin;
  }
  std::string text;
  for (std::size_t next = 0; next < waiting.size(); ++next) {
    const std::string script = read_file(waiting[next]);
    for (const std::string& name : modules_named_in(script))
      if (const auto module = other_modules.extract(snapshot.project / name))
        waiting.push_back(module.mapped());
    text += script;
  }
  return text;
}

void read_patches(const plan::Settings& settings, Project& project) {
  for (const Path& patch : settings.patches) {
    if (!is_file(patch))
      throw Error::usage(fmt::format("cannot find the patch `{}`", patch), "",
                         "correct `patches` in [build]");
    if (!project.patches.contains(patch)) project.patches[patch] = read_text(patch);
  }
}

}  // namespace

Project read_project(const source::Source& source, const std::vector<plan::PlannedCell>& cells,
                     const Path& out) {
  const std::optional<plan::Library>& library = cells.front().library;
  Project project{library ? library_source(*library, source) : source};
  project.surroundings.out = out;
  for (const plan::PlannedCell& planned : cells) {
    append(project.surroundings.commands, planned.settings.before);
    read_patches(planned.settings, project);
  }
  sort_unique(project.surroundings.commands);
  project.snapshot = source::take_snapshot(project.source, project.surroundings);
  project.build_scripts = read_build_scripts(project.snapshot);
  if (library) return project;

  source::read_build_system(source.folder);
  for (const plan::PlannedCell& planned : cells)
    if (contains(planned.settings.label, "{commit}") && project.snapshot.commit.empty())
      throw Error::usage("the label needs `{commit}`", "the source is not a git checkout",
                         "build from a checkout or a git URL, or change the label");
  return project;
}

Project frozen(Project project) {
  if (project.source.fetched || project.snapshot.frozen) return project;
  project.snapshot = source::take_frozen_snapshot(project.source, project.surroundings);
  project.build_scripts = read_build_scripts(project.snapshot);
  return project;
}

}  // namespace gpuwheel::steps
