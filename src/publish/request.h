// What to publish where, from the command line or from the variables of PyTorch's upload script.
#pragma once

#include <string>
#include <vector>

#include "base/finding.h"
#include "platform/variables.h"
#include "store/store.h"

namespace gpuwheel::publish {

struct LocalFile {
  Path path;
  std::string key;    // unless it is a wheel that goes into an index
  bool named = true;  // false for a file that only lies in a named folder
};

struct Request {
  std::vector<LocalFile> files;
  store::Destination destination;
  store::StoreOptions store{};
  bool upload = false;
  bool overwrite = false;
  bool index = true;
  Path pages{};  // where the index of GitHub releases goes
  bool require_device_code = true;
  bool check_archives = true;
  Strings built_from{};                          // digests of the sources, from `ci jobs`
  Severity conflict_severity = Severity::error;  // of a file; only a dry run may lower it
};

// Each name is a file, a folder with wheels or archives at its top, or a pattern, which Windows shells leave
// to the program. Throws a usage error when one matches nothing.
std::vector<LocalFile> find_files(const Strings& names);

// Files keep their paths below PKG_DIR and there is no index, as with that script.
Request request_from_variables(const Variables& variables);

}  // namespace gpuwheel::publish
