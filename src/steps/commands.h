// The commands of the configuration, `before` and `test`, for wheels and libraries alike.
#pragma once

#include <functional>

#include "plan/settings.h"
#include "steps/runner.h"

namespace gpuwheel::steps {

// Gives a command of the configuration its folder and its variables.
using CommandMaker = std::function<Command(const Strings& argv)>;

void run_before_commands(const plan::Settings& settings, const CommandMaker& make, Runner& runner);

// What the placeholders in `test` stand for.
struct TestPlaces {
  Path project;
  Path unpacked{};  // where a library's archive has been unpacked
};

// A failure is reported as `test-failed`.
void run_test_command(const plan::Settings& settings, const TestPlaces& places, const CommandMaker& make,
                      Runner& runner);

}  // namespace gpuwheel::steps
