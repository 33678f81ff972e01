#include "toolchain/install.h"

#include "base/error.h"
#include "io/lock.h"
#include "io/report.h"
#include "io/staged.h"
#include "io/uv.h"
#include "toolchain/facts.h"
#include "toolchain/search.h"
#include "toolchain/wheel_layout.h"

namespace gpuwheel::toolchain {
namespace {

bool is_whole(const Path& root, const InstallRequest& request) {
  const std::optional<CudaToolkit> toolkit = read_cuda_toolkit(root, Variables::inherited());
  return toolkit && toolkit->missing_headers.empty() &&
         (!request.with_libraries || toolkit->missing_torch_headers.empty());
}

// The release that the environment's torch brought along, if any: uv has its large wheels already.
std::string cuda_wheel_version(const InstallRequest& request) {
  const std::string series = request.backend.version.to_string();
  constexpr std::string_view prefix = "cuda_toolkit-";
  for (const Path& folder : request.import_path)
    for (const Path& entry : versioned_entries(folder, fmt::format("{}{}.", prefix, series)))
      if (entry.extension() == ".dist-info") return entry.stem().string().substr(prefix.size());
  return series + ".*";
}

void run_uv(const Strings& arguments, const std::string& subject) {
  std::string log;
  const int status =
      run(uv_command(arguments), Output::merged, [&](Stream, std::string_view text) { log += text; });
  if (status != 0)
    throw Error(subject, std::string(trim(log)), "check the connection and the package index, and try again");
}

}  // namespace

void install_cuda_wheels(const InstallRequest& request, const Path& root) {
  const Value& facts = toolchain_facts()["cuda"]["wheels"];
  std::string extras = join(words_of(facts["compiler"]), ",");
  if (request.with_libraries) extras += "," + join(words_of(facts["libraries"]), ",");
  const std::string requirement = fmt::format("cuda-toolkit[{}]=={}", extras, cuda_wheel_version(request));
  report::step(fmt::format("Installing NVIDIA's wheels {} (up to {})", requirement,
                           request.with_libraries ? "1.2 GiB" : "150 MiB"));

  const Path packages = root.parent_path() / "packages";
  Strings arguments = {
      "pip", "install", "--only-binary", ":all:", "--target", packages.string(), requirement};
  if (!request.python_prefix.empty())
    arguments.insert(arguments.end(), {"--python", request.python_prefix.string()});
  run_uv(arguments, fmt::format("cannot install `{}`", requirement));
  replace_file(packages / "nvidia" / fmt::format("cu{}", request.backend.version.major()), root);
}

Path install_toolkit(const InstallRequest& request) {
  const std::string name = request.backend.to_string();
  const Path folder = own_toolkit_folder(request.backend);
  const FileLock lock(own_toolkits_folder() / fmt::format(".{}.lock", name), "another install of " + name);
  if (is_whole(folder, request)) return folder;

  if (request.backend.version < Version::leading(toolchain_facts()["cuda"]["wheels"]["since"].text()))
    throw Error(fmt::format("cannot install {}", name), "NVIDIA's wheels hold a compiler from CUDA 13 on");
  const TemporaryFolder work(own_toolkits_folder() / "staging");
  const Path root = work.path() / "new";
  install_cuda_wheels(request, root);
  if (host_os() == Os::linux) add_linker_names(root);
  if (!is_whole(root, request))
    throw Error(fmt::format("cannot install {}", name), "what arrived is not a toolkit that runs here");
  if (is_folder(folder)) replace_file(folder, work.path() / "old");
  replace_file(root, folder);
  return folder;
}

}  // namespace gpuwheel::toolchain
