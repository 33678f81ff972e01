// Digests of what a cell is built from. `publish --built-from` records them beside each file, so that a
// later run can tell a cell that is already published from one whose code has changed under the same version.
#pragma once

#include <string>

#include "workflow/matrix.h"

namespace gpuwheel::workflow {

// Of the files that git tracks, without documents, workflows and gpuwheel's own configuration. With `paths`
// in [ci], only the project's folder and those paths count. Empty outside git.
std::string digest_code(const Path& project, const Matrix& matrix);
// Of that code and of the settings that decide the cell's file. The Python and torch's patch release are left
// out, because one wheel may serve several. Empty when the code is not known.
std::string digest_cell(const plan::PlannedCell& planned, const std::string& code);

}  // namespace gpuwheel::workflow
