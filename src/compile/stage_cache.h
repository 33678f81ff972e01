// The results of single stages, in the same store as whole objects.
//
// A stage reads no header, so its key is complete before it runs: the programs, the words of its command, and
// a digest of each input. The digest of a preprocessed text covers only what the cut has kept, so equal code
// is found again under another Python, another torch or another list of architectures.
#pragma once

#include <optional>
#include <string>

#include "engine/store.h"

namespace gpuwheel::compile {

struct StageResult {
  Strings contents;  // of the stage's outputs, in order
  std::string out;
  std::string err;
  std::string places;  // SlimText::places, for which the messages are right
  Strings folders;     // Key::folders as they were, to respell the paths in the messages
};

// Nothing when there is no whole result under `key`, here or in the shared cache.
std::optional<StageResult> find_stage_result(const engine::Store& store, const std::string& key);
void store_stage_result(const engine::Store& store, const std::string& key, const StageResult& result);

}  // namespace gpuwheel::compile
