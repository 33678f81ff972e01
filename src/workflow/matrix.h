// A project's matrix as CI sees it.
#pragma once

#include "base/value.h"
#include "plan/inputs.h"

namespace gpuwheel::workflow {

struct Matrix {
  plan::Plan plan;
  plan::Project project;
  plan::CiSettings ci;   // with the defaults of its preset and of data/ci.toml
  Path config_file;      // empty when there is none
  std::string code{};    // see digest_code()
  bool is_farm = false;  // `plan` is then empty: only a run fetches the projects
};

// The same on every machine: its GPUs, Python and variables do not count, and `os` defaults to both systems.
Matrix read_matrix(const Path& folder);
Matrix matrix_of(const plan::Project& project, const plan::Config& config);

// Whether the labels name one of GitHub's own runners.
bool is_hosted_runner(const Strings& labels);

// data/ci.toml
const Value& ci_data();

}  // namespace gpuwheel::workflow
