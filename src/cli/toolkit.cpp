#include "base/error.h"
#include "cli/commands.h"
#include "doctor/doctor.h"
#include "io/knowledge.h"
#include "io/report.h"
#include "toolchain/install.h"

namespace gpuwheel::cli {
namespace {

Backend backend_argument(const Arguments& arguments) {
  const std::string text = arguments.text("BACKEND");
  if (const std::optional<Backend> backend = Backend::parse(text)) return *backend;
  throw Error::usage(fmt::format("`{}` is not a backend", printable(text)), "",
                     "write it like cu128 or rocm7.14");
}

Outcome list_toolkits(const Arguments& /*arguments*/) {
  const toolchain::Request request =
      doctor::make_target({}, environment::active_python(), Variables::inherited()).request;
  const toolchain::Machine machine = toolchain::survey(request, toolchain::Scope::everything);
  std::string text = report::format_table(doctor::toolkit_rows(machine));
  for (const toolchain::RocmSdk& sdk : machine.rocm)
    if (!sdk.packages.empty() && sdk.root != "/usr")
      text += fmt::format("\n{} has {}\n", sdk.name(), join(sdk.packages, ", "));
  if (text.empty()) report::note("there is no toolkit; `gpuwheel toolkit install cu130` installs one");
  return {.text = text, .json = Value::table({{"toolkits", doctor::toolkits_to_value(machine)}})};
}

Outcome install_toolkit(const Arguments& arguments) {
  const Backend backend = backend_argument(arguments);
  const bool detect = backend.is_rocm() && !arguments.has("--arch");
  Archs archs =
      detect ? toolchain::find_gpus().archs() : gpu_names().parse_list(join(arguments.list("--arch"), ";"));
  std::erase_if(archs, [](const Arch& arch) { return !arch.is_amd(); });
  const Path folder = toolchain::install_toolkit(
      {.backend = backend,
       .with_libraries = !arguments.has("--compiler-only"),
       .archs = archs,
       .mirror = arguments.text("--mirror", toolchain::mirror_from(Variables::inherited(), backend)),
       .cuda_libraries = split(join(arguments.list("--with"), ","), ", ")});
  return {.text = folder.string() + "\n",
          .json = Value::table({{"backend", backend.to_string()}, {"path", folder}})};
}

Outcome remove_toolkit(const Arguments& arguments) {
  const Backend backend = backend_argument(arguments);
  if (!toolchain::remove_toolkit(backend))
    throw Error(fmt::format("gpuwheel has installed no toolkit for {}", backend.to_string()), "",
                "it removes only its own, which `gpuwheel toolkit list` marks `gpuwheel`");
  report::step("Removed " + backend.to_string());
  return {.json = Value::table({{"removed", backend.to_string()}})};
}

}  // namespace

CommandSpec toolkit_command() {
  const Option backend{.name = "BACKEND", .help = "Such as cu128 or rocm7.14", .required = true};
  const CommandSpec list{.name = "list",
                         .summary = "List every CUDA toolkit and ROCm that can be found",
                         .example = "gpuwheel toolkit list",
                         .failure_json = Value::table({{"toolkits", Value::array()}}),
                         .run = list_toolkits};
  const CommandSpec install{
      .name = "install",
      .summary = "Install a toolkit in gpuwheel's home, with no administrator",
      .example = "gpuwheel toolkit install cu128\ngpuwheel toolkit install rocm7.14 --arch gfx1100",
      .options = {backend,
                  {"--mirror", "URL", "A copy of NVIDIA's redistributable archives, or of AMD's index"},
                  {"--compiler-only", "", "CUDA: leave out the libraries, whose headers torch needs"},
                  {"--with", "LIBRARY", "CUDA: one more library, such as cufft or npp", true},
                  {"--arch", "LIST", "ROCm: the GPUs to fetch kernels for (default: this machine's)", true}},
      .failure_json = Value::table({{"path", Value()}}),
      .run = install_toolkit};
  const CommandSpec remove{.name = "remove",
                           .summary = "Remove a toolkit that gpuwheel installed",
                           .example = "gpuwheel toolkit remove cu128",
                           .options = {backend},
                           .failure_json = Value::table({{"removed", Value()}}),
                           .run = remove_toolkit};
  return {.name = "toolkit",
          .summary = "List, install and remove CUDA and ROCm toolkits",
          .example = "gpuwheel toolkit install cu128",
          .subcommands = {list, install, remove}};
}

}  // namespace gpuwheel::cli
