#include "wine/parts.h"

#include "binary/forwarder.h"
#include "io/home.h"
#include "io/own_uv.h"
#include "io/report.h"
#include "io/staged.h"
#include "io/uv.h"
#include "toolchain/choice.h"
#include "toolchain/conda_packages.h"

namespace gpuwheel::wine {
namespace {

Path tools_folder() {
  return home_under_wine() / "tools";
}

}  // namespace

Path windows_uv() {
  return tools_folder() / ("uv-" + own_uv_version()) / "uv.exe";
}

void provide_uv() {
  if (is_file(windows_uv())) return;
  report::step(fmt::format("Installing uv {} for Windows", own_uv_version()));
  const TemporaryFolder staged(tools_folder());
  const Captured result =
      capture(uv_command({"pip", "install", "--python-platform", "windows", "--only-binary",
                          ":all:", "--target", staged.path().string(), "uv==" + own_uv_version()}));
  if (result.status != 0) throw uv_failure("cannot install uv for Windows", result.err);
  copy_whole_file(staged.path() / "bin" / "uv.exe", windows_uv());
}

Path provide_python(const PythonVersion& version) {
  const Path folder = tools_folder() / ("python" + version.to_string());
  if (is_folder(folder)) return folder / "python.exe";
  const std::string name = fmt::format("Python {} for Windows", version.to_string());
  if (!toolchain::may_install({}))
    throw Error("cannot install " + name, "GPUWHEEL_INSTALL_TOOLKITS=0 forbids a download",
                "unset that variable for one build, or name a python.exe with --python");
  const std::string spec = fmt::format("python {}.* {}", version.series.to_string(),
                                       version.series < Version{3, 13} ? "*_cpython" : "*_" + version.tag());
  const TemporaryFolder staged(tools_folder());
  toolchain::unpack_conda_packages(name, "win-64", {spec}, staged.path() / "all");
  replace_file(staged.path() / "all", folder);
  return folder / "python.exe";
}

void add_missing_libraries(const Path& system32) {
  // Rust's standard library takes its random numbers from here. The two functions take the same arguments.
  if (const Path library = system32 / "bcryptprimitives.dll"; !is_file(library))
    write_file(library,
               binary::forwarding_dll("bcryptprimitives.dll", "ProcessPrng", "advapi32.SystemFunction036"));
}

}  // namespace gpuwheel::wine
