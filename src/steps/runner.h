// The steps that take one cell from source to a checked file in the output folder. Each step is one file, and
// a function from plain data (a Project, a Recipe, a WorkFolder, paths) to plain data.
//
// A step does not know of other cells, of the terminal or of the order of steps; pipeline/ does. It writes
// only into its work folder, starts long commands only through the Runner, and throws an Error when it cannot
// go on. A fault that a check finds is a finding, not an exception, so that one run can report several.
#pragma once

#include <string>
#include <string_view>

#include "base/finding.h"
#include "environment/managed.h"
#include "platform/process.h"

namespace gpuwheel::steps {

// A step's way to the cell's log, its progress line and its findings. Tests supply their own.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  // Names what the cell does from now on, such as `labelling`.
  virtual void begin(const std::string& activity) = 0;
  // Runs `command` with its output in the log. If the command fails, throws an Error whose subject is
  // `failure`, with the lines that tell most.
  virtual void run(const std::string& activity, const Command& command, const std::string& failure) = 0;
  // The same for the command that compiles the project. The files are counted, and a compile error ends the
  // command at once.
  virtual void compile(const std::string& activity, const Command& command, const std::string& failure) = 0;
  virtual void report(const Finding& finding) = 0;
  virtual void log(std::string_view line) = 0;
  virtual Path log_file() const = 0;

  // run(), in the form that environment/ takes.
  environment::Runner for_environment() {
    return [this](const std::string& activity, const Command& command, const std::string& failure) {
      run(activity, command, failure);
    };
  }
};

}  // namespace gpuwheel::steps
