// What the cells of one run share. Every member is safe to use from several threads.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "pipeline/cell_runner.h"
#include "pipeline/pipeline.h"
#include "resolve/host.h"
#include "steps/output_folder.h"

namespace gpuwheel::pipeline {

// A project's files, which are copied only once a cell has to be built.
class ProjectFiles {
 public:
  explicit ProjectFiles(steps::Project project) : seen_(std::move(project)) {}

  // As the run first saw them. The fingerprints of all cells rest on these.
  const steps::Project& seen() const { return seen_; }
  // The same files out of the user's reach. Throws if they have changed meanwhile.
  const steps::Project& frozen();

 private:
  steps::Project seen_;
  std::mutex mutex_;
  std::optional<steps::Project> frozen_;
};

// The records of the cells that have their wheels, by Fingerprint::without_python.
class FinishedWheels {
 public:
  void add(const std::string& fingerprint, const steps::Record& record);
  std::optional<steps::Record> find(const std::string& fingerprint) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, steps::Record> records_;
};

struct Run {
  explicit Run(const Options& given) : options(given), compiles(given.compile), out(given.out) {}

  const Options options;
  resolve::Host host;
  compile::Session compiles;
  steps::OutputFolder out;
  ShownMessages shown;
  FinishedWheels wheels;
};

// Where gpuwheel's home keeps the things of one cell.
struct CellPaths {
  CellPaths(const source::Source& source, const Cell& cell);

  Path lock;
  Path record;
  Path digests;  // of the files that the record lists as outside the project
  Path log;
  Path own_work;
  Path shared_work;
  Path check;  // holds the finished artefact while the gate runs
};

}  // namespace gpuwheel::pipeline
