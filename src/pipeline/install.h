// `build --install`.
#pragma once

#include <vector>

#include "environment/python.h"
#include "pipeline/results.h"
#include "plan/projects.h"

namespace gpuwheel::pipeline {

// The Python that --python named, else the active one. Throws a usage error when a project has no cell that
// fits that Python, so that nothing is compiled in vain.
environment::Python python_to_install_into(const std::vector<plan::ProjectPlan>& projects);

// Installs each project's wheel for `python` with what the wheel depends on, but never another torch. A
// project whose cell failed is left out.
void install_wheels(const environment::Python& python, const Results& results);

}  // namespace gpuwheel::pipeline
