// Packages laid over a Python environment from a folder of their own, so that the environment stays as it is.
#pragma once

#include <vector>

#include "environment/managed.h"

namespace gpuwheel::environment {

// A Python with its overlays.
class Session {
 public:
  // Each command of the session starts from `variables`.
  Session(Python python, Variables variables, Runner run);

  const Python& python() const { return python_; }
  const Variables& variables() const { return variables_; }
  Variables& variables() { return variables_; }

  // Installs what is not yet satisfied, and never torch. A set that was installed once needs no network.
  // Returns the requirements on torch that the environment's torch does not meet.
  Strings require(const Strings& requirements, const std::string& purpose);
  // Installs these wheel files and what they depend on, over any release that the environment has.
  void add_wheels(const std::vector<Path>& wheels, const std::string& purpose);
  // Puts a folder of packages first.
  void add_folder(const Path& folder);

  // `python` as the first word means the session's Python.
  Command command(Strings argv, const Path& folder) const;
  // Runs data/python/NAME.py.
  Command script(std::string_view name, const Strings& arguments, const Path& folder) const;

 private:
  void add_overlay(Strings requirements, const std::string& purpose);
  void install(const Strings& requirements, const Path& overlay, const std::string& purpose) const;

  Python python_;
  Variables variables_;
  Runner run_;
  std::string limits_;  // the version bounds of all requirements so far, one a line
  Strings wheels_;      // from add_wheels(); no later requirement may bring another release of these
  std::string wheel_hashes_;
};

// On a full disk, CPython may leave half a bytecode file, and fail on that file ever after. If `output` tells
// of that, this removes the bytecode and returns true.
bool cleared_broken_bytecode(std::string_view output);

// Options that keep `uv pip install` from touching torch.
Strings without_torch();

}  // namespace gpuwheel::environment
