#include "inspect/reach.h"

#include <algorithm>
#include <set>

#include "inspect/loader_rules.h"
#include "io/knowledge.h"

namespace gpuwheel::inspect {
namespace {

Arch oldest_chip(const Unit& unit) {
  const Arch& arch = std::ranges::min_element(unit.codes, {}, &DeviceCode::arch)->arch;
  return {.sm = arch.sm, .gfx = arch.processor()};
}

bool is_for_one_chip(const Unit& unit) {
  const Arch chip = oldest_chip(unit);
  return std::ranges::all_of(unit.codes, [&](const DeviceCode& code) {
    return code.arch.sm == chip.sm && code.arch.gfx.starts_with(chip.gfx);
  });
}

// What does run on the GPU.
struct Running {
  std::set<DeviceCodes> fatbins;
  std::set<std::string> variants;
  std::set<std::string> folders;  // of the loaded binaries, with the last slash
};

// As vLLM and xformers hold flash-attention, which they use only on the GPUs that it is for.
bool is_subpackage(const Module& module, const Running& running) {
  const std::string& path = module.path;
  for (std::size_t at = path.find('/'); at < path.rfind('/'); at = path.find('/', at + 1))
    if (running.folders.contains(path.substr(0, at + 1))) return true;
  return false;
}

Severity judge(const Module& module, const Unit& unit, bool whole_module, const Arch& gpu,
               const Running& running) {
  const bool one_chip = is_for_one_chip(unit);
  const bool specific =
      std::ranges::all_of(unit.codes, [](const DeviceCode& code) { return code.arch.suffix != '\0'; });
  if (specific || (one_chip && (unit.singled_out || binary::names_architecture(module.path))))
    return Severity::note;
  if (whole_module && running.variants.contains(variant_key(module))) return Severity::note;
  // A program that has other code for this GPU, which the unit's GPUs cannot run, chooses by architecture.
  const Arch oldest = oldest_chip(unit);
  const bool counterpart = std::ranges::any_of(
      running.fatbins, [&](const DeviceCodes& codes) { return cover(codes, oldest) == Cover::none; });
  if (counterpart) return one_chip ? Severity::note : Severity::warning;
  // Projects often build some files only for the GPUs that have the instructions in them.
  const bool part = !whole_module || is_subpackage(module, running);
  return unit.singled_out || (part && gpu.sm < oldest.sm) ? Severity::warning : Severity::error;
}

Shortfall shortfall_of(const Module& module, const Arch& gpu, const Running& running) {
  const auto lacks = [&](const Unit& unit) { return cover(unit.codes, gpu) == Cover::none; };
  const bool whole_module = std::ranges::all_of(module.units, lacks);
  Shortfall shortfall{.module = &module};
  for (const Unit& unit : module.units) {
    if (!lacks(unit) || unit.codes.front().arch.is_amd() != gpu.is_amd()) continue;
    Severity severity = judge(module, unit, whole_module, gpu, running);
    // An object or a data file is not loaded with the package.
    if (!module.is_loaded()) severity = Severity::note;
    if (shortfall.example == nullptr || severity < shortfall.severity)
      shortfall = {&module, severity, 0, &unit};
    if (severity == shortfall.severity) shortfall.fatbins += unit.fatbins;
  }
  return shortfall;
}

// The oldest toolkit that can have made the binary, as far as the file shows.
Version toolkit_of(const Module& module) {
  Version toolkit = module.toolkit;
  if (module.needs.runtime && module.needs.runtime->is_cuda())
    toolkit = std::max(toolkit, module.needs.runtime->version);
  return toolkit;
}

Version driver_of_module(const Module& module, Cover through) {
  const Version toolkit = toolkit_of(module);
  const std::string_view os = to_string(module.os());
  Version driver = Version::leading(loader_rules()["driver"][std::to_string(toolkit.major())][os].text());
  if (module.zstd) driver = std::max(driver, Version{550});
  if (const CudaFacts* facts = compatibility().find_cuda(module.ptx_toolkit);
      facts != nullptr && through == Cover::ptx)
    driver = std::max(
        driver, Version{(module.os() == Os::windows ? facts->windows_driver : facts->linux_driver).major()});
  return driver;
}

}  // namespace

std::string variant_key(const Module& module) {
  std::string key = module.path;
  std::erase_if(key, is_digit);
  return key;
}

Cover Reach::overall() const {
  if (std::ranges::count(shortfalls, Severity::error, &Shortfall::severity) > 0) return Cover::none;
  return needs_ptx.empty() ? best : Cover::ptx;
}

bool Reach::is_partial() const {
  return std::ranges::count(shortfalls, Severity::warning, &Shortfall::severity) > 0;
}

Reach reach_of(const Modules& modules, const Arch& gpu) {
  Reach reach;
  Running running;
  std::set<std::string> native_variants;
  for (const Module& module : modules) {
    Cover worst = Cover::native;
    Cover best = Cover::none;
    for (const Unit& unit : module.units) {
      const Cover covered = cover(unit.codes, gpu);
      if (covered == Cover::none) continue;
      worst = std::min(worst, covered);
      best = std::max(best, covered);
      if (running.fatbins.size() < 1000) running.fatbins.insert(unit.codes);
    }
    if (best == Cover::none) continue;
    reach.best = std::max(reach.best, best);
    running.variants.insert(variant_key(module));
    if (module.is_loaded()) running.folders.insert(module.path.substr(0, module.path.rfind('/') + 1));
    if (worst == Cover::native) native_variants.insert(variant_key(module));
    if (worst == Cover::ptx) reach.needs_ptx.push_back(&module);
  }
  std::erase_if(reach.needs_ptx,
                [&](const Module* module) { return native_variants.contains(variant_key(*module)); });
  if (reach.best == Cover::none) return reach;
  for (const Module& module : modules)
    if (const Shortfall shortfall = shortfall_of(module, gpu, running); shortfall.example != nullptr)
      reach.shortfalls.push_back(shortfall);
  return reach;
}

Version driver_needed(const Modules& modules, Cover through) {
  // Of several variants, the one that asks least is enough.
  std::map<std::string, Version> needed;
  for (const Module& module : modules) {
    const Version driver = module.units.empty() ? Version{} : driver_of_module(module, through);
    if (driver.empty()) continue;
    Version& least = needed.try_emplace(variant_key(module), driver).first->second;
    least = std::min(least, driver);
  }
  Version driver;
  for (const auto& [variant, least] : needed) driver = std::max(driver, least);
  return driver;
}

}  // namespace gpuwheel::inspect
