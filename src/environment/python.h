// environment/ provides the Python and the torch that a cell builds with. This file finds out what an
// environment holds, without importing torch.
//
//   managed.h       the environments that gpuwheel makes, one for each Python, torch and backend
//   torch_source.h  the index that a cell's torch comes from
//   overlay.h       a project's build requirements, in a folder that is laid over an environment
//
// Invariants:
// - A build installs nothing into an environment of the user's.
// - No build requirement replaces the environment's torch.
// - A managed environment is used only once it is marked as whole, and only if its torch is the cell's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os.h"
#include "base/text.h"
#include "model/backend.h"
#include "model/version.h"

namespace gpuwheel::environment {

struct Torch {
  Path folder;               // site-packages/torch
  std::string version;       // without a local part
  std::string full_version;  // 2.11.0+cu130
  Backend backend;
};

struct Python {
  Path executable;
  PythonVersion version;
  std::string full_version;  // 3.12.1
  Path prefix;
  Path base_prefix;
  Path include;  // where Python.h belongs; it may be absent
  Path scripts;
  std::vector<Path> import_path;  // sys.path
  std::optional<Torch> torch;
  Path site{};                      // where an installer puts packages
  Path data{};                      // and their other files
  bool externally_managed = false;  // the system's package manager owns it (PEP 668)
  std::optional<Os> os{};           // set only where it is not this machine's; see windows_python.h
};

// `where` is an interpreter, or the folder of an environment. Throws a usage error.
Python probe_python(const Path& where);
// The Python of the active virtual or conda environment, else the first on PATH.
std::optional<Python> active_python();
// Python.h, and on Windows the import library, which an embedded Python lacks.
bool has_development_files(const Python& python);
// From the files of a `torch` folder of either system; nothing for any other folder.
std::optional<Torch> read_torch(const Path& folder);
// From the text of torch's version.py. The folder stays empty.
std::optional<Torch> parse_torch_version(std::string_view version_py);

}  // namespace gpuwheel::environment
