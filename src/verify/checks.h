// The checks behind verify_wheel(). Each takes what was read of a wheel, and does no I/O on it.
#pragma once

#include <string>

#include "inspect/module.h"
#include "verify/target.h"
#include "verify/verify.h"
#include "wheel/label.h"
#include "wheel/metadata.h"
#include "wheel/name.h"

namespace gpuwheel::verify {

struct Contents {
  std::string_view subject = "the wheel";  // what messages call the file
  wheel::WheelName name;
  wheel::Label label;
  Version built_for_torch;  // by gpuwheel's record; empty without one
  std::string dist_info;
  wheel::Metadata metadata{""};
  wheel::Metadata wheel_file{""};
  inspect::Modules modules;
  Strings unread_libraries;      // members that are named like a library, and are neither ELF nor PE
  bool loads_libraries = false;  // its Python code loads libraries by path, or adds folders to search
  bool loads_operators = false;  // it calls torch.ops.load_library
  bool loads_by_path = false;    // it loads libraries or operators, or makes a module from a file
  bool asks_for_gpu = false;     // its Python code asks for the GPU's architecture
  Strings python_files;          // below site-packages
  Findings faults;               // of RECORD and of single members
};

// One pass over the archive, which also checks every hash. Throws when it cannot be read as a wheel.
Contents read_contents(const Path& wheel, const inspect::ReadOptions& options);

// The same for a wheel that an installer has unpacked beside `dist_info`. Hashes are checked only if asked.
Contents read_unpacked(const Path& dist_info, const wheel::WheelName& name, bool check_hashes);

Findings check_metadata(const Contents& contents);
Findings check_device_code(const Contents& contents, const Options& options);
Findings check_label(const Contents& contents, const Options& options);
Findings check_module_names(const Contents& contents, const Options& options);
// The packages that a user imports, without strays such as a top-level `tests`.
Strings packages_of(const Contents& contents);
Findings check_portability(const Contents& contents, const Options& options);
// The part of check_portability() that needs no tags.
Findings check_loading(const Contents& contents, const Options& options);
// The oldest Visual C++ runtime that the binaries need, for when the runtime that they will meet is unknown.
Findings note_visual_cpp(const Contents& contents);
// `only` names the binaries whose faults count; empty for all.
Findings check_against(const Contents& contents, Target& target, const Strings& only = {});

// The label, with the version of gpuwheel's record or of a pin on torch where it names none, as on PyPI.
wheel::Label torch_claim(const Contents& contents);
// For a fault that many published wheels have, and most of their users never meet.
inline Severity error_if_strict(const Options& options) {
  return options.strict ? Severity::error : Severity::warning;
}
// Whether Python imports it as a module, by its name.
bool is_extension_module(const inspect::Module& module);
// "`a`, `b`, `c` and 4 more", safe to print.
std::string some_of(const Strings& names, std::uint64_t total);
inline std::string some_of(const Strings& names) {
  return some_of(names, names.size());
}

}  // namespace gpuwheel::verify
