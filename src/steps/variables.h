// Which environment variables reach a build, its log and its fingerprint.
#pragma once

#include "steps/project.h"

namespace gpuwheel::steps {

struct CellVariables {
  Variables build;  // those of gpuwheel's own that the project's code may see
  Variables test;  // for the load check and the test: also the credentials of `env`, and none of its switches
  // `NAME=value` for each of `build` that can change the artefact: those that compilers and build tools read,
  // and those that the build scripts mention.
  Strings influential;
  Findings notes;  // one for each credential that the project asks for and does not get
};

CellVariables choose_variables(const Variables& inherited, const Project& project,
                               const plan::Settings& settings);

// `NAME=value` for each variable that differs from `before`, with values of unknown meaning masked.
Strings changed_variables(const Variables& before, const Variables& after);

}  // namespace gpuwheel::steps
