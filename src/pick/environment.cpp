#include "base/error.h"
#include "binary/binary.h"
#include "io/knowledge.h"
#include "pick/pick.h"
#include "platform/process.h"
#include "toolchain/gpus.h"
#include "verify/target.h"
#include "wheel/label.h"
#include "wheel/requirement.h"

namespace gpuwheel::pick {
namespace {

Error bad_option(std::string_view option, const std::string& value, std::string_view example) {
  return Error::usage(fmt::format("`{}` is not a valid {}", printable(value), option), "",
                      fmt::format("write it like {}", example));
}

Platform wanted_platform(const std::string& text) {
  if (text.empty()) return host_platform();
  if (lower(text) == "windows" || lower(text) == "linux")
    return {lower(text) == "linux" ? Os::linux : Os::windows, "x86_64"};
  if (const auto platform = Platform::parse(replace_all(text, "-", "_"))) return *platform;
  throw bad_option("--platform", text, "win_amd64, linux_x86_64 or manylinux_2_28_x86_64");
}

void read_requirement(const std::string& text, Wanted& wanted) {
  const std::optional<wheel::Requirement> requirement = wheel::Requirement::parse(text);
  if (!requirement || !requirement->extras.empty() || !requirement->url.empty() ||
      !requirement->marker.empty())
    throw bad_option("name", text, "flash-attn or flash-attn==2.8.3");
  wanted.project = requirement->project;
  wanted.specifiers = requirement->specifiers;
}

// This machine's GPUs, if they are all of one architecture: of several, the program may be meant for any.
Archs own_gpus(const Backend& backend) {
  Archs archs = backend.is_cpu() ? Archs{} : toolchain::find_gpus().archs();
  std::erase_if(archs, [&](const Arch& arch) { return arch.is_amd() != backend.is_rocm(); });
  sort_unique(archs);
  return archs.size() == 1 ? archs : Archs{};
}

// The version of --torch, without its local part.
std::string given_torch(const Request& request) {
  if (!request.torch.empty() &&
      (Version::leading(request.torch).size() < 2 || !wheel::PackageVersion::parse(request.torch)))
    throw bad_option("--torch", request.torch, "2.11.0 or 2.11.0+cu130");
  return request.torch.substr(0, request.torch.find('+'));
}

// From --backend, else from the local part of --torch.
std::optional<Backend> given_backend(const Request& request) {
  if (request.backend.empty())
    return wheel::Label::parse(request.torch.substr(given_torch(request).size())).backend;
  if (std::optional<Backend> backend = Backend::parse(request.backend)) return backend;
  throw bad_option("--backend", request.backend, "cu128, rocm7.2 or cpu");
}

// `25.09` of `2.9.0a0+50eac811a6.nv25.09`.
std::string container_of(const std::string& torch_version) {
  const std::size_t mark = torch_version.find(".nv");
  return mark == std::string::npos ? "" : torch_version.substr(mark + 3, 5);
}

Error torch_is_missing(const std::optional<environment::Python>& python, const Request& request) {
  return Error::usage(
             python ? fmt::format("`{}` has no torch", python->executable) : "no Python is active", "",
             request.install ? "install torch first"
                             : "install torch first, or say which one is meant with --torch and --backend")
      .with_id("torch-missing-in-build-env");
}

// The string ABI of the installed torch if the request means that torch, else of the official build.
bool wanted_cxx11abi(const Request& request, const Wanted& wanted, const environment::Torch* torch) {
  if (const std::string text = lower(request.cxx11abi); !text.empty()) {
    if (!includes({"true", "false", "1", "0"}, text))
      throw bad_option("--cxx11abi", request.cxx11abi, "true or false");
    return text == "true" || text == "1";
  }
  if (torch != nullptr && torch->version == wanted.torch && torch->backend == wanted.backend &&
      is_file(torch->folder / "lib" / "libc10.so"))
    if (const auto abi = verify::Target(torch->folder).cxx11abi()) return *abi;
  return compatibility().official_cxx11abi(Version::leading(wanted.torch), wanted.backend,
                                           wanted.platform.os);
}

}  // namespace

Platform host_platform() {
  FileSource program(own_executable());
  const binary::Format format = binary::recognise(program, "").value();
  Platform platform{host_os(), binary::read_binary(program, format, binary::Depth::linkage).linkage.machine};
  if (const auto libc = verify::read_system_library("libc.so.6"))
    for (std::string_view version : libc->versions)
      if (consume(version, "GLIBC_")) platform.glibc = std::max(platform.glibc, Version::leading(version));
  return platform;
}

Wanted wanted_by(const environment::Python& python, const Archs& gpus) {
  const environment::Torch& torch = python.torch.value();
  Wanted wanted{.python = python.version,
                .platform = host_platform(),
                .torch = torch.version,
                .container = container_of(torch.full_version),
                .backend = torch.backend,
                .gpus = gpus};
  wanted.cxx11abi = wanted_cxx11abi({}, wanted, &torch);
  return wanted;
}

Environment read_environment(const Request& request) {
  Wanted wanted{.platform = wanted_platform(request.platform), .gpus = request.gpus};
  read_requirement(request.requirement, wanted);
  wanted.torch = given_torch(request);
  const std::optional<Backend> backend = given_backend(request);
  const std::optional<PythonVersion> version = PythonVersion::parse(request.python);
  const bool needs_torch = wanted.torch.empty() || !backend || request.install;

  std::optional<environment::Python> python;
  if (!version && !request.python.empty())
    python = environment::probe_python(request.python);
  else if (!version || needs_torch)
    python = environment::active_python();
  if (!python && (!version || request.install))
    throw Error::usage("no Python is active", "", "activate an environment, or name one with --python");
  const environment::Torch* torch = python && python->torch ? &*python->torch : nullptr;
  if (torch == nullptr && needs_torch) throw torch_is_missing(python, request);

  wanted.python = version ? *version : python->version;
  if (wanted.torch.empty()) wanted.torch = torch->version;
  wanted.container = container_of(request.torch.empty() ? torch->full_version : request.torch);
  wanted.backend = backend ? *backend : torch->backend;
  const bool is_for_this_machine = request.install || (request.torch.empty() && request.platform.empty());
  if (wanted.gpus.empty() && is_for_this_machine) wanted.gpus = own_gpus(wanted.backend);
  wanted.cxx11abi = wanted_cxx11abi(request, wanted, torch);
  return {std::move(wanted), std::move(python)};
}

std::string describe(const Wanted& wanted) {
  return fmt::format("Python {}, torch {}, {}, {}{}", wanted.python.to_string(), wanted.torch,
                     wheel::describe(wanted.backend), wanted.platform.to_string(),
                     wanted.gpus.empty() ? "" : ", GPU " + join_words(to_strings(wanted.gpus), "and"));
}

std::string build_command(const Wanted& wanted) {
  Strings argv{"gpuwheel",
               "build",
               wanted.project + wanted.specifiers,
               "--python",
               wanted.python.to_string(),
               "--torch",
               wanted.torch,
               "--backend",
               wanted.backend.to_string()};
  if (wanted.platform.os != host_os()) append(argv, {"--os", std::string(to_string(wanted.platform.os))});
  if (!wanted.gpus.empty()) argv.insert(argv.end(), {"--arch", join(to_strings(wanted.gpus), " ")});
  return display_command(argv, wanted.platform.os);
}

}  // namespace gpuwheel::pick
