// The way of a wheel or an archive into the output folder.
#pragma once

#include "build/record.h"

namespace gpuwheel::build {

// If the output folder holds what `inputs` would give, fills in the job's result and returns true.
bool keep_artifact(Job& job, const Record& record, const std::string& inputs);

// For a file that failed the gate.
void refuse_artifact(Job& job, const Path& file);

// Copies the file to the output folder, fills in the job's result, and saves the record.
void deliver_artifact(Job& job, const Path& file, Record& record, const std::string& inputs);

}  // namespace gpuwheel::build
