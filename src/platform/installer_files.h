// Reads the files of Windows Installer with Windows' own libraries, and installs nothing. On Linux both
// throw.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

namespace gpuwheel {

// The `columns` of every row, as text; a null is empty. A table that the file lacks has no rows.
std::vector<Strings> read_msi_table(const Path& msi, const std::string& table, const Strings& columns);

// Writes each member of a .cab to the path that `place` gives for its name, unless that path is empty.
// libarchive cannot do this job: it refuses a cabinet in which equal files share their bytes, as WiX stores
// them.
void extract_cabinet(const Path& cabinet, const std::function<Path(const std::string& name)>& place);

}  // namespace gpuwheel
