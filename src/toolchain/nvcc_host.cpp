#include "toolchain/nvcc_host.h"

#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "toolchain/vcvars.h"

namespace gpuwheel::toolchain {
namespace {

// Without --use-local-env, which a project may drop with NVCC_APPEND_FLAGS, nvcc also runs this script.
Path vcvars64_of(const Path& root) {
  return vcvarsall_of(root).replace_filename("vcvars64.bat");
}

}  // namespace

void add_scripts_for_nvcc(const Path& root) {
  for (const Path& script : {vcvarsall_of(root), vcvars64_of(root)})
    write_file(script, "@rem nvcc looks for this file. gpuwheel sets the variables itself.\r\n");
}

Path cl_folder_for_nvcc(const HostCompiler& toolset) {
  Path programs = toolset.cxx.parent_path();
  for (Path above = programs; above.has_relative_path(); above = above.parent_path())
    if (is_file(vcvarsall_of(above.parent_path()))) return programs;

  const std::string identity = fmt::format("{}|{}", toolset.cxx, status_of(toolset.cxx).modified);
  const Path mirror = gpuwheel_home() / "msvc-mirrors" / sha256_hex(identity).substr(0, 8);
  const Path inner = Path("VC") / "Tools" / "MSVC" / toolset.version.to_string() / "bin" / "Hostx64" / "x64";
  const FileLock lock(mirror.string() + ".lock", toolset.name());
  if (!is_file(mirror / inner / "cl.exe") || !is_file(vcvars64_of(mirror))) {
    const TemporaryFolder staged(mirror.parent_path());
    link_folder(programs, staged.path() / "all" / inner);
    add_scripts_for_nvcc(staged.path() / "all");
    remove_tree(mirror);
    replace_file(staged.path() / "all", mirror);
  }
  return mirror / inner;
}

}  // namespace gpuwheel::toolchain
