// Shares the cells out among the jobs of one run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/published.h"
#include "workflow/matrix.h"

namespace gpuwheel::workflow {

struct Job {
  std::string name;  // unique, and safe in an artifact's name
  Strings runner;
  Strings cells;
  Strings options;   // for `gpuwheel build`; none holds a space
  Strings packages;  // of Ubuntu, that GitHub's own Linux runner lacks for these cells
};

struct Jobs {
  std::vector<Job> builds;
  std::vector<Job> shards;  // named `<build's name>.shard<K>`
  Strings published;        // the cells that were skipped
  Strings built_from;       // for `publish --built-from`
  Findings notes;           // with an error if a published cell has changed
};

// What a destination holds already.
struct Published {
  std::vector<plan::PublishedFile> files;
  std::string tag;  // of the release being built; it tells the version where the project's files do not
  std::map<std::string, Strings> built_from{};  // by key, where `publish` recorded it
};

// Equal for the cells that differ only in their Python, and so compile the same objects.
std::string sharing_key(const Cell& cell);
// For Job::packages.
Strings compiler_packages(const std::vector<Cell>& cells);

// At most `most_jobs`, builds and shards together.
Jobs share_out(const Matrix& matrix, const Published& published, std::size_t most_jobs);
// With room for the workflow's other jobs.
std::size_t most_matrix_jobs();

// For a `matrix.include`.
Value to_value(const Job& job);
Value to_value(const std::vector<Job>& jobs);

}  // namespace gpuwheel::workflow
