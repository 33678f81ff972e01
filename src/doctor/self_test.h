// Compiles, links and inspects a tiny kernel with the chosen tools.
#pragma once

#include <vector>

#include "doctor/doctor.h"

namespace gpuwheel::doctor {

struct SelfTestStep {
  std::string backend;
  std::string name;
  bool passed = false;
  std::string command{};
  std::string output{};  // for a step that runs no command, what it found
};

// One trial for each set of tools in `report`, up to its first failure, which is added to the findings.
// Installs nothing.
std::vector<SelfTestStep> run_self_test(Report& report);

// Text to paste into a bug report. The user's home folder is written as `~`.
std::string describe(const Report& report, const std::vector<SelfTestStep>& steps);
Value to_value(const std::vector<SelfTestStep>& steps);

}  // namespace gpuwheel::doctor
