// What a cell was last built from, so that a second run can skip it.
#pragma once

#include <optional>
#include <string>

#include "build/job.h"
#include "build/outside.h"

namespace gpuwheel::build {

// A digest of all that decides the cell's artefact. `tools` describes its torch and its compilers.
// The Python is left out, so that cells which differ in nothing else can share a wheel.
std::string digest_inputs(const Job& job, const Value& tools);

struct Record {
  std::string inputs;
  std::string artifact;  // its name in the output folder
  std::string sha256;
  FileStatus status;  // while this holds, the hash is not computed again
  int files = 0;
  Seconds compile_time{};
  Strings device_code;
  Findings findings;   // of the build and the gate
  std::string source;  // the digest of the project's files
  OutsideFiles outside;

  // A missing or damaged record is an empty one, and costs a build.
  static Record load(const Path& file);
  void save(const Path& file) const;
  void describe(const Path& path);
  // Whether `folder` holds the artefact, unchanged.
  bool is_in(const Path& folder) const;
};

}  // namespace gpuwheel::build
