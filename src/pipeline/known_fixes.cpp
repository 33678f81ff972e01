#include "pipeline/known_fixes.h"

#include "fixes/patch.h"
#include "fixes/table.h"
#include "pipeline/run.h"
#include "plan/projects.h"

namespace gpuwheel::pipeline {

KnownFixes find_known_fixes(const Strings& sources, const plan::Options& options) {
  const std::vector<plan::ProjectPlan> projects = plan::plan_projects(sources, options);
  if (projects.size() != 1)
    throw Error::usage("`fixes` takes one project", "the configuration has several",
                       "name that project's source");
  const plan::ProjectPlan& planned = projects.front();
  if (planned.failure) throw Error(*planned.failure);
  if (planned.plan.cells.empty())
    throw Error::usage("the configuration leaves no cell", "", "see `gpuwheel plan`");
  const steps::Project project = steps::read_project(planned.source, planned.plan.cells, "dist");
  KnownFixes known{fixes::ProjectText(project.source.folder), project.snapshot.project};
  if (!project.source.subfolder.empty())
    known.fixes.push_back(applied(*fixes::find_fix("extension-in-subfolder"), project.source.subfolder));
  for (const plan::PlannedCell& one : planned.plan.cells) {
    const steps::Record record = steps::Record::load(CellPaths(project.source, one.cell).record);
    const fixes::Target target = plan::target_of(one.cell, one.settings);
    if (record.source == project.snapshot.digest && !record.fixes.empty()) {
      append(known.fixes, record.fixes);
      continue;
    }
    known.was_built = known.was_built && record.source == project.snapshot.digest;
    append(known.fixes, foresee(known.text, target));
  }
  return known;
}

}  // namespace gpuwheel::pipeline
