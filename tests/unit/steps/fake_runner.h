// A Runner that starts no process.
#pragma once

#include <functional>
#include <vector>

#include "steps/runner.h"

namespace gpuwheel::steps {

class FakeRunner final : public Runner {
 public:
  void begin(const std::string& activity) override { activities.push_back(activity); }
  void run(const std::string& activity, const Command& command, const std::string& /*failure*/) override {
    begin(activity);
    commands.push_back(command);
    if (effect) effect(activity, command);
  }
  void compile(const std::string& activity, const Command& command, const std::string& failure) override {
    run(activity, command, failure);
  }
  void report(const Finding& finding) override { findings.push_back(finding); }
  void log(std::string_view line) override { lines.emplace_back(line); }
  Path log_file() const override { return "cell.log"; }

  // What a command does in place of running: writes files, or throws.
  std::function<void(const std::string& activity, const Command& command)> effect;
  Strings activities;
  std::vector<Command> commands;
  Findings findings;
  Strings lines;
};

}  // namespace gpuwheel::steps
