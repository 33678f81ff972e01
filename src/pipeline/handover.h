// What gpuwheel on Linux hands to gpuwheel.exe under Wine: the Windows cells of one project, planned to the
// last setting, and a copy of the source. gpuwheel.exe builds them as it would its own, and hands back the
// results.
//
// Both sides are of one version, so the two files are no stored format. Their paths are those of Windows.
#pragma once

#include <map>

#include "pipeline/results.h"
#include "source/source.h"

namespace gpuwheel::pipeline {

// `gpuwheel.exe --handover FILE`.
constexpr std::string_view handover_option = "--handover";

struct Handover {
  source::Source source;  // its folder is the top of the copy, which is patched already and has no .git
  Path project;           // from there
  std::string commit;
  std::string digest;
  Strings patch_texts;
  std::string build_scripts;
  std::vector<plan::PlannedCell> cells;
  std::map<std::string, Strings> wheels;  // of other projects, by the id of the cell that needs them
  Path out;
  bool force = false;
  double seconds_left = 0;  // 0 for no limit
};

Value to_value(Handover handover);
// Throws a usage error for another version's.
Handover handover_from(const Value& value);

// Fills in a cell's result from its item in to_value(Results), with this machine's paths.
void read_result(const Value& value, CellResult& result);

}  // namespace gpuwheel::pipeline
