// What a cell was last built from, so that a second run can skip it.
#pragma once

#include <string>

#include "base/units.h"
#include "fixes/applied.h"
#include "steps/outside.h"

namespace gpuwheel::steps {

struct Record {
  std::string inputs;    // Fingerprint::whole
  std::string artifact;  // its name in the output folder
  std::string sha256;
  FileStatus status;  // while this holds, the hash is not computed again
  int files = 0;
  Seconds compile_time{};
  Strings device_code;
  Findings findings;   // of the build and the gate
  std::string source;  // the digest of the project's files
  OutsideFiles outside;
  fixes::AppliedFixes fixes;

  // A missing or damaged record is an empty one, and costs a build.
  static Record load(const Path& file);
  void save(const Path& file) const;
  void describe(const Path& path);
  // Whether `folder` holds the artefact, unchanged.
  bool is_in(const Path& folder) const;
};

}  // namespace gpuwheel::steps
