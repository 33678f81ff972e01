// What a farm's workflow remembers between runs: how long builds took, and which were tried without result.
//
// The history only orders and packs the work. Losing it costs time and never a wheel, so a damaged or missing
// file reads as empty.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "base/units.h"
#include "base/value.h"

namespace gpuwheel::workflow {

using Time = std::chrono::sys_seconds;

// The tries of one group of cells that the destination still lacks.
struct Attempts {
  int count = 0;
  Time last{};
  std::string release{};  // of the project; the tries of another release do not count
  std::string job{};      // of the last try

  // The first retry is at once. Each later one waits twice as long, up to a week.
  Time next_try() const;
};

struct History {
  std::map<std::string, Seconds> times;      // by `PROJECT/SYSTEM`: the longest group of the last run
  std::map<std::string, Attempts> attempts;  // by `PROJECT/GROUP`

  static History load(const Path& file);
  void save(const Path& file) const;

  // For one group of the project. The time on another system stands in, and then `unknown`.
  Seconds estimate(const std::string& project, std::string_view system, Seconds unknown) const;
  // `results` holds the JSON of `build` by the name of its job.
  void learn(const std::map<std::string, Value>& results);
};

// What a group is taken to need until its project has been built once.
Seconds first_estimate();

}  // namespace gpuwheel::workflow
