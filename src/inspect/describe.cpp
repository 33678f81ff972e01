#include "inspect/describe.h"

#include <algorithm>

#include "inspect/reach.h"
#include "io/knowledge.h"
#include "io/report.h"
#include "model/gpus.h"
#include "wheel/label.h"

namespace gpuwheel::inspect {
namespace {

struct GpuRow {
  Arch arch;
  Cover cover = Cover::none;
  bool partial = false;
};

// The GPUs that have a product name, and those newer than the table that the code names.
std::vector<GpuRow> gpu_rows(const Modules& modules) {
  Archs candidates;
  const Value table = load_data("gpus");
  for (const auto& [key, products] : table["products"].members())
    if (const auto arch = Arch::parse(key); arch && !products.text().empty()) candidates.push_back(*arch);
  for (const DeviceCode& code : codes_of(modules))
    if (!gpu_names().knows(code.arch) && candidates.size() < 200)
      candidates.push_back({.sm = code.arch.sm, .gfx = code.arch.gfx});
  if (std::ranges::any_of(modules, [](const Module& module) { return module.linkage.machine == "x86_64"; }))
    std::erase_if(candidates, [&](const Arch& gpu) {
      return includes(split(table["arm-only"].text(), " "), std::to_string(gpu.sm));
    });
  std::vector<GpuRow> rows;
  for (const Arch& gpu : tidy(candidates))
    if (const Reach reach = reach_of(modules, gpu); reach.overall() != Cover::none)
      rows.push_back({gpu, reach.overall(), reach.is_partial()});
  return rows;
}

std::string torch_use_name(TorchUse use) {
  if (use == TorchUse::none) return "none";
  return use == TorchUse::stable ? "stable" : "full";
}

std::string kind_of(const Module& module) {
  const bool library = module.linkage.role == binary::Linkage::Role::library;
  const std::string format = upper(format_name(module.format));
  if (module.format == binary::Format::ar) return "static library";
  if (module.format == binary::Format::kpack) return "kernel pack";
  if (module.format == binary::Format::fatbin || includes({"cuda", "amdgpu"}, module.linkage.machine))
    return "device code";
  if (module.is_loaded())
    return fmt::format("{} {} {}", module.linkage.machine, format, library ? "library" : "program");
  return fmt::format("{} {} file", module.linkage.machine, format);
}

Strings floors_of(const Needs& needs) {
  Strings floors;
  if (needs.runtime) floors.push_back(wheel::describe(*needs.runtime));
  if (!needs.glibc.empty()) floors.push_back("glibc " + needs.glibc.to_string());
  if (!needs.glibcxx.empty()) floors.push_back("libstdc++ with GLIBCXX_" + needs.glibcxx.to_string());
  if (!needs.visual_cpp.empty()) floors.push_back("Visual C++ runtime " + needs.visual_cpp.to_string());
  return floors;
}

std::string describe_module(const Module& module) {
  std::string text =
      fmt::format("\n{} ({}, {})\n", printable(module.path), kind_of(module), format_size(module.size));
  const auto line = [&](std::string_view heading, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<13}{}\n", heading, printable(value));
  };
  for (const auto& [code, tally] : module.device_code)
    line(code == module.device_code.begin()->first ? "device code" : "",
         fmt::format("{:<16} {:>12} {:>10}", code.to_string(), counted(tally.images, "image"),
                     format_size(tally.bytes)));
  if (module.unlisted_device_code)
    line("device code", "in kernel packs or LLVM's offload format; not listed");
  if (module.device_code.empty() && !module.unlisted_device_code) line("device code", "none");
  if (!module.toolkit.empty()) line("compiled by", "CUDA " + module.toolkit.to_string());
  line("libraries", join(module.linkage.needed, " "));
  line("on demand", join(module.linkage.delayed, " "));
  line("run path", join(module.linkage.run_paths, ":"));
  line("needs", join(floors_of(module.needs), ", "));
  if (module.needs.cxx11abi)
    line("string ABI", *module.needs.cxx11abi ? "C++11 (cxx11abiTRUE)" : "old (cxx11abiFALSE)");
  if (module.needs.torch == TorchUse::stable) line("torch", "stable ABI only: also loads in newer versions");
  if (module.needs.torch == TorchUse::full)
    line("torch", "C++ ABI: loads in the minor version it was built with");
  return text;
}

std::string describe_gpus(const Modules& modules) {
  std::vector<Strings> table;
  bool nvidia = false;
  bool ptx = false;
  for (const GpuRow& row : gpu_rows(modules)) {
    nvidia |= !row.arch.is_amd();
    ptx |= row.cover == Cover::ptx;
    table.push_back({"  " + row.arch.to_string(),
                     fmt::format("{}{}", row.cover == Cover::ptx ? "through PTX" : "natively",
                                 row.partial ? ", in part" : ""),
                     gpu_names().products_of(row.arch)});
  }
  if (table.empty() && std::ranges::any_of(modules, &Module::unlisted_device_code))
    return "\nIts GPU code is not listed.\n";
  if (table.empty())
    return codes_of(modules).empty() ? "\nIt holds no GPU code.\n"
                                     : "\nNo GPU can run all of its code as it is.\n";
  std::string text = "\nRuns on\n" + report::format_table(table);
  if (const Version driver = driver_needed(modules, Cover::native); nvidia && !driver.empty()) {
    const Version compiling = driver_needed(modules, Cover::ptx);
    text +=
        fmt::format("with NVIDIA driver {} or newer{}\n", driver.to_string(),
                    ptx && compiling > driver ? fmt::format(", and {} for PTX", compiling.to_string()) : "");
  }
  return text;
}

Value version_or_null(const Version& version) {
  return version.empty() ? Value() : Value(version.to_string());
}

Value module_value(const Module& module) {
  Value device_code = Value::array();
  for (const auto& [code, tally] : module.device_code)
    device_code.push(Value::table({{"kind", code.kind_name()},
                                   {"arch", code.arch.code_name()},
                                   {"images", tally.images},
                                   {"bytes", tally.bytes}}));
  const Needs& needs = module.needs;
  return Value::table({{"path", module.path},
                       {"format", format_name(module.format)},
                       {"machine", module.linkage.machine},
                       {"size", module.size},
                       {"device_code", device_code},
                       {"toolkit", version_or_null(module.toolkit)},
                       {"needed", module.linkage.needed},
                       {"delayed", module.linkage.delayed},
                       {"run_paths", module.linkage.run_paths},
                       {"runtime", needs.runtime ? Value(wheel::describe(*needs.runtime)) : Value()},
                       {"glibc", version_or_null(needs.glibc)},
                       {"glibcxx", version_or_null(needs.glibcxx)},
                       {"visual_cpp", version_or_null(needs.visual_cpp)},
                       {"cxx11abi", needs.cxx11abi ? Value(*needs.cxx11abi) : Value()},
                       {"torch_abi", torch_use_name(needs.torch)}});
}

}  // namespace

std::string gpu_with_products(const Arch& gpu) {
  const std::string products = gpu_names().products_of(gpu);
  return products.empty() ? gpu.to_string() : fmt::format("{} ({})", gpu.to_string(), products);
}

std::string describe(const Path& path, const Modules& modules) {
  std::string text = fmt::format("{}: {} {}\n", printable(path.string()), modules.size(),
                                 modules.size() == 1 ? "binary" : "binaries");
  for (const Module& module : modules) text += describe_module(module);
  return text + describe_gpus(modules);
}

Value to_value(const Path& path, const Modules& modules) {
  Value binaries = Value::array();
  for (const Module& module : modules) binaries.push(module_value(module));
  Value gpus = Value::array();
  for (const GpuRow& row : gpu_rows(modules))
    gpus.push(Value::table({{"arch", row.arch.to_string()},
                            {"products", gpu_names().products_of(row.arch)},
                            {"through", row.cover == Cover::ptx ? "ptx" : "native"},
                            {"partial", row.partial}}));
  Value file = Value::table({{"path", path}});
  file.set("binaries", std::move(binaries)).set("gpus", std::move(gpus));
  file.set("driver", version_or_null(driver_needed(modules, Cover::native)));
  return file.set("ptx_driver", version_or_null(driver_needed(modules, Cover::ptx)));
}

}  // namespace gpuwheel::inspect
