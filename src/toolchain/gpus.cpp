#include "toolchain/gpus.h"

#include "base/error.h"
#include "io/knowledge.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "toolchain/search.h"

namespace gpuwheel::toolchain {
namespace {

constexpr std::chrono::seconds gpu_tool_limit{20};

MachineGpus ask_nvidia_smi(const Variables& variables) {
  // Neither older Windows drivers nor WSL put nvidia-smi on PATH.
  std::optional<Path> program = find_program("nvidia-smi", variables);
  const Path usual = variables.os() == Os::windows
                         ? Path(variables.get("ProgramFiles")) / "NVIDIA Corporation/NVSMI/nvidia-smi.exe"
                         : Path("/usr/lib/wsl/lib/nvidia-smi");
  if (!program && usual.is_absolute() && is_executable(usual)) program = usual;
  if (!program) return {};
  // Drivers before 510 do not know `compute_cap`; the product's name tells then.
  for (const char* query :
       {"--query-gpu=name,driver_version,compute_cap", "--query-gpu=name,driver_version"}) {
    const std::string output =
        ask_tool({program->string(), query, "--format=csv,noheader"}, variables, gpu_tool_limit);
    if (!output.empty()) return read_nvidia_smi(output);
  }
  return {};
}

std::vector<Gpu> ask_amd_tools(Variables variables) {
  if (variables.os() == Os::linux)
    if (std::vector<Gpu> gpus = read_kfd_nodes("/sys/class/kfd/kfd/topology/nodes"); !gpus.empty())
      return gpus;
  for (const char* root : {"HIP_PATH", "ROCM_PATH", "ROCM_HOME"})
    if (const Path folder = folder_variable(variables, root); !folder.empty())
      variables.prepend_folder("PATH", folder / "bin");
  for (const char* tool : {"hipInfo", "rocminfo", "amdgpu-arch"})
    if (const std::optional<Path> program = find_program(tool, variables))
      if (std::vector<Gpu> gpus = read_amd_tool(ask_tool({program->string()}, variables, gpu_tool_limit));
          !gpus.empty())
        return gpus;
  return {};
}

std::string kfd_properties(const Path& node) {
  try {
    return read_text(node / "properties");
  } catch (const Error&) {  // a container may not read the nodes of GPUs that it was not given
    return {};
  }
}

}  // namespace

Archs MachineGpus::archs() const {
  Archs all;
  for (const Gpu& gpu : gpus) all.push_back(gpu.arch);
  return tidy(all);
}

MachineGpus read_nvidia_smi(std::string_view output) {
  MachineGpus machine;
  for (const std::string& line : split_lines(output)) {
    const Strings fields = split(line, ",");
    if (fields.size() < 2 || Version::leading(trim(fields[1])).empty()) continue;
    machine.nvidia_driver = Version::leading(trim(fields[1]));
    std::optional<Arch> arch = fields.size() > 2 ? Arch::parse(fields[2]) : std::nullopt;
    if (const Archs named = arch ? Archs{} : gpu_names().find(fields[0]); named.size() == 1) arch = named[0];
    if (arch) machine.gpus.push_back({std::string(trim(fields[0])), *arch});
  }
  return machine;
}

std::vector<Gpu> read_amd_tool(std::string_view output) {
  std::vector<Gpu> gpus;
  std::string name;
  for (const std::string& line : split_lines(output)) {
    std::string_view value = trim(line);
    // hipInfo names the product before the target, rocminfo after it.
    if (consume(value, "Marketing Name:")) {
      if (!gpus.empty() && gpus.back().name.empty()) gpus.back().name = trim(value);
      continue;
    }
    const bool is_name = consume(value, "Name:");
    const bool follows_name = consume(value, "gcnArchName:");
    value = trim(value);
    const std::optional<Arch> arch = Arch::parse(value.substr(0, value.find(':')));
    if (arch && arch->is_amd())
      gpus.push_back({follows_name ? name : "", *arch});
    else if (is_name)
      name = value;
  }
  return gpus;
}

std::vector<Gpu> read_kfd_nodes(const Path& folder) {
  std::vector<Gpu> gpus;
  for (const Path& node : list_folder(folder)) {
    for (const std::string& line : split_lines(kfd_properties(node))) {
      std::string_view rest = line;
      if (!consume(rest, "gfx_target_version ")) continue;
      // 90010 is gfx90a; a processor's node has 0.
      if (const std::int64_t id = parse_integer(trim(rest)).value_or(0); id > 0)
        gpus.push_back({"", {.gfx = fmt::format("gfx{}{:x}{:x}", id / 10000, id / 100 % 100, id % 100)}});
    }
  }
  return gpus;
}

MachineGpus find_gpus(const Variables& variables) {
  MachineGpus machine = ask_nvidia_smi(variables);
  for (Gpu& gpu : ask_amd_tools(variables)) machine.gpus.push_back(std::move(gpu));
  return machine;
}

}  // namespace gpuwheel::toolchain
