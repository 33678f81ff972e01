#include "msvc/msi_tables.h"

#include <map>

#include "base/error.h"

namespace gpuwheel::msvc {
namespace {

constexpr int deepest_folder = 100;

// A name is `long` or `short|long`.
std::string long_name(const std::string& name) {
  return name.substr(name.find('|') + 1);
}

std::map<std::string, Strings> rows_by_key(const std::vector<Strings>& rows) {
  std::map<std::string, Strings> table;
  for (const Strings& row : rows) table[row[0]] = row;
  return table;
}

}  // namespace

std::vector<InstallerFile> list_installer_files(const TableReader& read, const std::string& installer) {
  const auto damaged = [&](std::string_view fault, const std::string& key) {
    return Error::usage(fmt::format("cannot read the installer `{}`", installer),
                        fmt::format("{} `{}`", fault, printable(key)));
  };
  const auto folders = rows_by_key(read("Directory", {"Directory", "Directory_Parent", "DefaultDir"}));
  const auto components = rows_by_key(read("Component", {"Component", "Directory_"}));
  // A cabinet holds the files up to its last sequence number.
  std::map<std::int64_t, std::string> cabinets;
  for (const Strings& row : read("Media", {"LastSequence", "Cabinet"}))
    if (!row[1].empty()) cabinets.emplace(parse_integer(row[0]).value_or(0), row[1]);

  const auto folder_path = [&](std::string key) {
    std::string path;
    for (int depth = 0; depth < deepest_folder; ++depth) {
      const auto found = folders.find(key);
      if (found == folders.end()) throw damaged("it has no folder", key);
      const Strings& row = found->second;
      if (row[1].empty() || row[1] == key) return path;
      // After a colon comes the name on the installation medium, and `.` is the folder above.
      if (const std::string name = long_name(row[2].substr(0, row[2].find(':'))); name != ".")
        path.insert(0, name + "/");
      key = row[1];
    }
    throw damaged("no root lies above its folder", key);
  };

  std::vector<InstallerFile> files;
  for (const Strings& row : read("File", {"File", "Component_", "FileName", "Sequence"})) {
    const auto component = components.find(row[1]);
    if (component == components.end()) throw damaged("it has no component", row[1]);
    const auto cabinet = cabinets.lower_bound(parse_integer(row[3]).value_or(0));
    if (cabinet == cabinets.end()) throw damaged("it names no cabinet for", row[2]);
    files.push_back({cabinet->second, row[0], folder_path(component->second[1]) + long_name(row[2])});
  }
  return files;
}

}  // namespace gpuwheel::msvc
