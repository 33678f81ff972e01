// The way of a wheel or an archive into the output folder. `publish` takes all that lies at the top of that
// folder, so what a cell made earlier waits in `.outdated/` below it until the cell has succeeded again.
#pragma once

#include "build/record.h"

namespace gpuwheel::build {

// If the output folder holds what `inputs` would give, fills in the job's result and returns true.
// Otherwise sets the earlier artefact aside, so that not even a killed build leaves it to be published.
bool keep_artifact(Job& job, const Record& record, const std::string& inputs);

// For a cell that ended without an artefact. Throws when the earlier one cannot be moved.
void withdraw_artifact(Job& job);

// For a file that failed the gate.
void refuse_artifact(Job& job, const Path& file);

// Copies the file to the output folder, fills in the job's result, and saves the record.
void deliver_artifact(Job& job, const Path& file, Record& record, const std::string& inputs);

}  // namespace gpuwheel::build
