#include "steps/tool_scripts.h"

#include "io/scripts.h"
#include "io/staged.h"
#include "platform/process.h"

namespace gpuwheel::steps {
namespace {

void write_forwarding_script(const Path& folder, const std::string& name, const Strings& command,
                             Variables& variables) {
  if (variables.os() == Os::windows) {
    write_file(folder / (name + ".bat"),
               fmt::format("@{} %*\r\n", replace_all(display_command(command), "%", "%%")));
  } else {
    write_file(folder / name, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", display_command(command)));
    make_executable(folder / name);
  }
  variables.prepend_folder("PATH", folder);
}

void link_entries(const Path& original, const Path& folder, const Path& except) {
  create_folder(folder);
  for (const Path& entry : list_folder(original))
    if (entry.filename() != except) std::filesystem::create_symlink(entry, folder / entry.filename());
}

}  // namespace

void lead_nvcc_through_launcher(const Path& nvcc, const Path& toolkit, const Path& folder,
                                Variables& variables) {
  // A distribution's toolkit lies in /usr, whose other programs must not come before the cell's Python.
  if (can_make_links() && toolkit != "/usr" && toolkit != "/usr/local") {
    link_entries(toolkit, folder, "bin");
    link_entries(toolkit / "bin", folder / "bin", "nvcc");
    for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) variables.set(name, folder.string());
  }
  write_forwarding_script(folder / "bin", "nvcc", {own_executable().string(), "launch", nvcc.string()},
                          variables);
}

void emulate_nvidia_smi(const Archs& archs, const Path& python, const Path& folder, Variables& variables) {
  Strings capabilities;
  for (const Arch& arch : archs) capabilities.push_back(Arch{arch.sm}.to_string());
  write_forwarding_script(
      folder, "nvidia-smi",
      {python.string(), (scripts_folder() / "start.py").string(), "nvidia_smi", join(capabilities, "+")},
      variables);
}

}  // namespace gpuwheel::steps
