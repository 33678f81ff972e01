// workflow/ writes the workflow for GitHub Actions, and does the thinking of that workflow's steps.
//
//   github.h   fills in data/ci/*.yml.in, through template.h
//   jobs.h     shares the cells of one project out among jobs; built_from.h tells whether they are published
//   farm.h     chooses and packs the cells of a farm, with history.h and new_torch.h
//   summary.h  turns results into job summaries and annotations
//
// Invariants:
// - A workflow holds no cell. Its first job asks `gpuwheel ci jobs`, so the file outlives changes of the
// matrix.
// - A plan does not depend on the machine that makes it.
// - No job that sees a project's code has a credential.
// - A user's text reaches a shell only through a variable, and never becomes an expression, markup or a
// command.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "workflow/matrix.h"

namespace gpuwheel::workflow {

constexpr std::string_view workflow_path = ".github/workflows/gpuwheel.yml";
// What a job gets beyond its build's time limit, for checking out and for saving the cache.
constexpr std::chrono::minutes job_margin{30};

struct Repository {
  std::string name;           // `owner/name`; empty when it is not known
  std::string project = ".";  // the project's folder within it
  std::string config;         // and its configuration file; empty when it has none
};

std::string github_workflow(const Matrix& matrix, const Repository& repository);

struct WorkflowFile {
  Path path;
  std::string text;
  bool current = false;  // the file holds `text` already
  bool foreign = false;  // it exists, and gpuwheel did not write it
  Findings notes;
};

// Writes nothing. `project` is relative to `root`, the repository's top folder. When `checking`, the
// commit of gpuwheel that the file names counts as right.
WorkflowFile prepare_workflow(const Path& root, const Path& project, bool checking);

}  // namespace gpuwheel::workflow
