// Which torch wheels exist, by data/compatibility.toml.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "model/cell.h"
#include "model/compatibility.h"

namespace gpuwheel::plan {

// Whether this torch is recent enough to have gained releases, Pythons or backends since the table was
// written.
bool may_still_change(const Version& torch);

// The backends of this torch on `target`. A torch newer than the table counts as the newest in it.
std::vector<Backend> offered_backends(const Version& torch, const Platform& target);
// The backends that this torch probably has too. They never decide which torch is the default.
std::vector<Backend> unconfirmed_backends(const Version& torch, const Platform& target);
// The cell's backend as torch's index spells it: rocm6.2.4 for rocm6.2.
Backend full_backend(const Cell& cell);
// Such a cell's torch comes from AMD, since PyTorch's own index has none.
inline bool is_windows_rocm(const Cell& cell) {
  return cell.target.os == Os::windows && cell.backend.is_rocm() && !cell.is_library();
}
// Null unless the cell is one of AMD's Windows builds.
const AmdWindowsFacts* amd_windows_build(const Cell& cell);

// Why there is no torch wheel for the cell; empty when there is one, or may be. A Python or backend newer
// than the table may go with a recent torch, and with `newest_torch`, the newest that the user named.
std::string why_unavailable(const Cell& cell, const Version& newest_torch = {});
// A warning for each version of the cell that the table cannot vouch for.
Findings table_warnings(const Cell& cell);

}  // namespace gpuwheel::plan
