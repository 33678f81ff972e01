#include "steps/project.h"

#include "base/error.h"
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

std::string read_build_scripts(const source::Snapshot& snapshot) {
  std::string text;
  for (const source::Item& item : snapshot.items)
    if (item.kind == source::Item::Kind::file && source::is_build_script(item.name, snapshot.project))
      text += read_file(item.origin);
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
