#include "pipeline/handover.h"

#include <type_traits>

#include "base/about.h"
#include "base/error.h"
#include "plan/axes.h"
#include "wine/paths.h"

namespace gpuwheel::pipeline {
namespace {

// Each calls `visit` with all members that are handed over, so that writing and reading cannot disagree. A
// binding names every member, which makes a new one a compile error here.
template <typename Visit>
void with_members(plan::Settings& settings, const Visit& visit) {
  auto& [label, env, config_settings, requirements, patches, before, test, test_requirements, emulate_gpu,
         skipped_fixes, has_preset, slim, require_device_code, pin_torch, allow_missing_kernels, repair,
         repair_exclude, torch_index, torch_links, allow_unsupported_compiler] = settings;
  visit(label, env, config_settings, requirements, before, test, test_requirements, emulate_gpu,
        skipped_fixes, has_preset, slim, require_device_code, pin_torch, allow_missing_kernels, repair,
        repair_exclude, torch_index, torch_links, allow_unsupported_compiler);
}

template <typename Visit>
void with_members(plan::Library& library, const Visit& visit) {
  visit(library.name, library.version, library.cmake, library.archive);
}

template <typename Visit>
void with_members(Handover& handover, const Visit& visit) {
  auto& [source, project, commit, digest, patch_texts, build_scripts, cells, wheels, out, force,
         seconds_left] = handover;
  visit(source.folder, source.name, source.request, source.subfolder, project, commit, digest, patch_texts,
        build_scripts, cells, wheels, out, force, seconds_left);
}

// Writes a member into a Value, and reads it back.
struct Packing {
  template <typename Item>
  static Value pack(Item& item) {
    if constexpr (std::is_enum_v<Item>) {
      return static_cast<int>(item);
    } else if constexpr (std::is_convertible_v<Item, Value>) {
      return item;
    } else {
      Value list = Value::array();
      with_members(item, [&](auto&... members) { (list.push(pack(members)), ...); });
      return list;
    }
  }

  template <typename Item>
  static Value pack(std::vector<Item>& items) {
    Value list = Value::array();
    for (Item& item : items) list.push(pack(item));
    return list;
  }

  template <typename Item>
  static Value pack(std::map<std::string, Item>& items) {
    Value table = Value::table();
    for (auto& [key, item] : items) table.set(key, pack(item));
    return table;
  }

  static Value pack(plan::PlannedCell& planned) {
    const Cell& cell = planned.cell;
    Value value = Value::table({{"project", cell.project},
                                {"archs", to_strings(cell.archs)},
                                {"interpreter", cell.interpreter()},
                                {"base_python", cell.base_python()},
                                {"settings", pack(planned.settings)},
                                {"library", planned.library ? pack(*planned.library) : Value()}});
    for (const plan::Axis axis : plan::all_axes) value.set(to_string(axis), plan::value_of(cell, axis));
    return value;
  }

  template <typename Item>
  static void unpack(const Value& value, Item& item) {
    if constexpr (std::is_enum_v<Item>) {
      item = static_cast<Item>(value.integer());
    } else if constexpr (std::is_same_v<Item, bool>) {
      item = value.boolean();
    } else if constexpr (std::is_same_v<Item, double>) {
      item = value.real();
    } else if constexpr (std::is_convertible_v<std::string, Item>) {
      item = value.text();
    } else {
      std::size_t next = 0;
      with_members(item, [&](auto&... members) { (unpack(value.items().at(next++), members), ...); });
    }
  }

  template <typename Item>
  static void unpack(const Value& value, std::vector<Item>& items) {
    for (const Value& item : value.items()) unpack(item, items.emplace_back());
  }

  template <typename Item>
  static void unpack(const Value& value, std::map<std::string, Item>& items) {
    for (const Value::Member& member : value.members()) unpack(member.value, items[member.key]);
  }

  static void unpack(const Value& value, plan::PlannedCell& planned) {
    Cell& cell = planned.cell;
    cell.project = value["project"].text();
    for (const plan::Axis axis : plan::all_axes)
      if (const std::string& text = value[to_string(axis)].text(); !text.empty())
        plan::set_value(cell, axis, text);
    for (const std::string& arch : value["archs"].strings()) cell.archs.push_back(Arch::parse(arch).value());
    unpack(value["settings"], planned.settings);
    if (cell.is_library()) {
      planned.library = plan::Library{};
      unpack(value["library"], *planned.library);
      return;
    }
    cell.wheel().interpreter = value["interpreter"].text();
    cell.wheel().base_python = value["base_python"].text();
  }
};

}  // namespace

Value to_value(Handover handover) {
  return Value::table({{"gpuwheel", program_version()}, {"handover", Packing::pack(handover)}});
}

Handover handover_from(const Value& value) {
  if (value["gpuwheel"].text() != program_version())
    throw Error::usage(fmt::format("gpuwheel is {}, but gpuwheel.exe is {}",
                                   printable(value["gpuwheel"].text()), program_version()),
                       "", "name the gpuwheel.exe of the same version in GPUWHEEL_EXE")
        .with_id("wine-not-ready");
  Handover handover;
  Packing::unpack(value["handover"], handover);
  return handover;
}

void read_result(const Value& value, CellResult& result) {
  for (const Status status : {Status::built, Status::up_to_date, Status::partial, Status::failed})
    if (value["status"].text() == to_string(status)) result.status = status;
  result.artifact = wine::linux_path(value["artifact"].text());
  result.log = wine::linux_path(value["log"].text());
  result.compiled = static_cast<int>(value["compiled"].integer());
  result.reused = static_cast<int>(value["reused"].integer());
  result.time = Seconds(value["seconds"].real());
  result.device_code = value["device_code"].strings();
  result.fixes = fixes::applied_from(value["fixes"]);
  result.findings = findings_from(value["findings"]);
  for (Finding& finding : result.findings)
    for (std::string* text : {&finding.message, &finding.hint}) *text = wine::with_linux_paths(*text);
}

}  // namespace gpuwheel::pipeline
