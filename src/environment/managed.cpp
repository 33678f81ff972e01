#include "environment/managed.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "io/uv.h"
#include "io/web.h"
#include "model/coverage.h"
#include "wheel/metadata.h"

namespace gpuwheel::environment {
namespace {

void confirm_torch(const Python& python, const Cell& cell, const std::string& origin,
                   const std::string& hint) {
  if (!python.torch)
    throw Error(fmt::format("{} has no torch", origin), "", hint).with_id("torch-missing-in-build-env");
  const Torch& torch = *python.torch;
  const bool same_backend = torch.backend.kind == cell.backend.kind &&
                            torch.backend.version.series() == cell.backend.version.series();
  if (same_backend && Version::leading(torch.version) == cell.torch().release()) return;
  const Error error(
      fmt::format("{} has torch {} for {}, but this cell needs {} for {}", origin, torch.version,
                  torch.backend.to_string(), cell.torch().to_string(), cell.backend.to_string()),
      "", hint);
  if (same_backend) throw error.with_id("torch-abi-mismatch");
  throw error.with_id(torch.backend.is_cpu() ? FindingId("torch-cpu-only")
                                             : FindingId("cuda-torch-mismatch"));
}

// pyenv and conda hide their Pythons from uv, behind shims and in other environments.
std::vector<Path> hidden_interpreters(const PythonVersion& version) {
  const auto root = [](const char* name, const char* usual) {
    return variable(name).empty() ? user_home() / usual : Path(variable(name));
  };
  const Path pyenv = root("PYENV_ROOT", ".pyenv");
  std::vector<Path> found;
  for (const Path& parent :
       {pyenv / "versions", pyenv / "pyenv-win" / "versions", root("CONDA_ROOT", "miniconda3") / "envs",
        user_home() / "miniforge3" / "envs", root("MAMBA_ROOT_PREFIX", "micromamba") / "envs"})
    for (const Path& prefix : list_folder(parent))
      if (is_file(prefix / "bin" / ("python" + version.to_string())) ||
          is_file(prefix / (version.library_stem() + ".dll")))
        found.insert(found.begin(), prefix);
  return found;
}

std::optional<Python> installed_python_for_building(const PythonVersion& version) {
  std::vector<Path> candidates;
  const Captured listed = capture(uv_command(
      {"python", "list", "--only-installed", "--output-format", "json", "cpython@" + version.to_string()}));
  const Value pythons = listed.status == 0 ? parse_json(listed.out, "uv's list of Pythons") : Value();
  for (const Value& python : pythons.items()) candidates.push_back(gpuwheel_home() / python["path"].text());
  for (const Path& prefix : hidden_interpreters(version)) candidates.push_back(prefix);
  for (const Path& candidate : candidates) {
    try {
      Python python = probe_python(candidate);
      if (python.version == version && has_development_files(python)) return python;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a broken install is passed over
    }
  }
  return std::nullopt;
}

// An installed Python that can build extensions; else a request that makes uv download one.
Strings choose_interpreter(const PythonVersion& version) {
  if (const std::optional<Python> python = installed_python_for_building(version))
    return {"--python", python->executable.string()};
  return {"--python", "cpython@" + version.to_string(), "--managed-python"};
}

void make_environment(const Cell& cell, const TorchSource& source, const Path& folder, const Runner& run) {
  remove_tree(folder);
  Strings venv = cell.base_python().empty() ? choose_interpreter(cell.python())
                                            : Strings{"--python", cell.base_python().string()};
  venv.insert(venv.begin(), {"venv", "--no-project", folder.string()});
  run(fmt::format("making a Python {} environment", cell.python().to_string()), uv_command(venv),
      fmt::format("cannot get a Python {} that has its headers", cell.python().to_string()));
  run(fmt::format("installing torch {} for {}", cell.torch().to_string(), cell.backend.to_string()),
      torch_install(cell, source, folder),
      fmt::format("cannot install torch {} for {}", cell.torch().to_string(), cell.backend.to_string()));
  // Many setup scripts import these without declaring them. torch before 2.3 cannot use NumPy 2.
  run("installing build tools",
      uv_command({"pip", "install", "--python", folder.string(), "ninja", "packaging", "setuptools", "wheel",
                  cell.torch().release() < Version{2, 3} ? "numpy<2" : "numpy"}),
      "cannot install the build tools");
}

// The extras of AMD's torch, such as `device-gfx1100`, for the GPUs that run the cell's code.
Strings device_extras(const Cell& cell, const Torch& torch) {
  const Path metadata =
      torch.folder.parent_path() / fmt::format("torch-{}.dist-info", torch.full_version) / "METADATA";
  if (!cell.backend.is_rocm() || !is_file(metadata)) return {};
  Strings extras = wheel::Metadata(read_text(metadata)).values("Provides-Extra");
  std::erase_if(extras, [&](std::string_view extra) {
    return !consume(extra, "device-") || std::ranges::none_of(cell.archs, [&](const Arch& arch) {
      const DeviceCode code{DeviceCode::Kind::amdgpu, {.gfx = arch.processor()}};
      return cover(code, {.gfx = std::string(extra)}) == Cover::native;
    });
  });
  return extras;
}

// Without the packages of its device extras, AMD's torch builds extensions, but cannot launch a kernel of its
// own, as a test would. Cells with other GPUs share the environment, so each adds its own.
void add_torch_kernels(const Cell& cell, const Torch& torch, const TorchSource& source, const Path& folder,
                       const Runner& run) {
  const auto mark = [&](const std::string& extra) { return folder / ("gpuwheel-" + extra); };
  Strings extras = device_extras(cell, torch);
  std::erase_if(extras, [&](const std::string& extra) { return is_file(mark(extra)); });
  if (extras.empty()) return;
  const std::string kernels = fmt::format("torch's kernels ({})", join(extras, ", "));
  run("installing " + kernels, torch_extras_install(torch.full_version, extras, source, folder),
      "cannot install " + kernels);
  for (const std::string& extra : extras) write_file(mark(extra), "");
}

// Nothing when the environment is not whole, or its Python was removed. An environment cannot be renamed into
// place, so `mark` says that it is whole.
std::optional<Python> ready_environment(const Path& folder, const Path& mark) {
  if (!is_file(mark)) return std::nullopt;
  try {
    if (Python python = probe_python(folder); python.torch) return python;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the environment is made again
  }
  return std::nullopt;
}

}  // namespace

void borrow_development_files(const Python& python, Variables& variables, const Runner& run) {
  if (host_os() != Os::windows || has_development_files(python)) return;
  const std::string version = python.version.to_string();
  const std::string failure = fmt::format("cannot get a Python {} that has its headers", version);
  std::optional<Python> lender = installed_python_for_building(python.version);
  if (!lender) {
    run(fmt::format("downloading Python {} for its headers", version),
        uv_command({"python", "install", "--no-bin", "--no-registry", "cpython@" + version}), failure);
    lender = installed_python_for_building(python.version);
  }
  if (!lender) throw Error(failure).with_id("python-dev-files-missing");
  variables.prepend_folder("INCLUDE", lender->include);
  variables.prepend_folder("LIB", lender->base_prefix / "libs");
}

void confirm_given_python(const Python& python, const Cell& cell) {
  confirm_torch(python, cell, fmt::format("`{}`", cell.interpreter()),
                "install that torch there, or give --python a version, and gpuwheel makes an environment");
}

Python managed_python(const Cell& cell, const TorchSource& configured, const Runner& run) {
  const TorchSource source = locate_torch(cell, configured);
  const std::string index = without_secrets(source.place);
  const std::string origin = index + cell.base_python().string();
  const std::string name =
      fmt::format("{}-{}-{}{}", cell.python().tag(), cell.torch().to_string(), cell.backend.to_string(),
                  origin.empty() ? "" : "-" + sha256_hex(origin).substr(0, 6));
  const Path folder = gpuwheel_home() / "envs" / name;
  const FileLock lock(folder.string() + ".lock", "the environment " + name);
  const Path mark = folder / "gpuwheel-ready";
  std::optional<Python> python = ready_environment(folder, mark);
  if (!python) {
    make_environment(cell, source, folder, run);
    python = probe_python(folder);
    confirm_torch(*python, cell, index.empty() ? "the default index" : index,
                  "set `torch-index` in [build] to an index that has this backend");
    write_file(mark, "");
  }
  add_torch_kernels(cell, *python->torch, source, folder, run);
  return *python;
}

}  // namespace gpuwheel::environment
