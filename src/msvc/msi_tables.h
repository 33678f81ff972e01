// What an installer of the Windows SDK holds. Its cabinets name each file by a key, and its tables give the
// rest. Nothing here touches the disk.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

namespace gpuwheel::msvc {

struct InstallerFile {
  std::string cabinet;
  std::string key;
  std::string path;  // from the installer's root, with forward slashes; not yet checked for `..`
};

using TableReader = std::function<std::vector<Strings>(const std::string& table, const Strings& columns)>;

// Tables that contradict each other are a usage error that names `installer`.
std::vector<InstallerFile> list_installer_files(const TableReader& read, const std::string& installer);

}  // namespace gpuwheel::msvc
