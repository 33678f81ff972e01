#include "plan/presets.h"

#include <algorithm>

#include "base/error.h"
#include "io/knowledge.h"
#include "io/simple_index.h"

namespace gpuwheel::plan {
namespace {

int read_sm(const std::string& text) {
  const std::optional<Arch> arch = Arch::parse(text);
  if (!arch)
    throw Error::usage(fmt::format("`{}` is no architecture", printable(text)), "", "write one like 8.0");
  return arch->sm;
}

Version read_version(const std::string& text) {
  const std::optional<Version> version = Version::parse(text);
  if (!version)
    throw Error::usage(fmt::format("`{}` is no version", printable(text)), "", "write one like 12.8");
  return *version;
}

Strings read_words(const Value& list, const Strings& known) {
  Strings words = split(join(list.strings(), " "), " ");
  for (const std::string& word : words)
    if (!includes(known, word))
      throw Error::usage(fmt::format("`{}` is not {}", printable(word), join_words(known, "or")));
  return words;
}

ArchRule read_arch_rule(const Value& table) {
  ArchRule rule{.targets = gpu_names().parse_list(join(table["targets"].strings(), " ")),
                .ptx = table["ptx"].boolean(true)};
  if (!table["min-arch"].is_null()) rule.min_sm = read_sm(table["min-arch"].text());
  rule.fixed = table["fixed"].boolean() && !rule.targets.empty();
  rule.chooses_per_file = table["per-file"].boolean(!rule.targets.empty());
  for (const auto& [target, version] : table["since"].members())
    rule.since[read_sm(target)] = read_version(version.text());
  return rule;
}

// A preset's table, with the keys that it inherits through `like`.
Value whole_table(const Value& data, const Value& own, std::size_t depth = 0) {
  if (own["like"].is_null()) return own;
  const std::string& like = own["like"].text();
  const Value& parent = data[normal_project_name(like)];
  if (parent.is_null()) throw Error::usage(fmt::format("there is no preset `{}`", printable(like)));
  if (depth > data.members().size()) throw Error::usage("`like` leads round in a circle");
  Value table = whole_table(data, parent, depth + 1);
  table.merge(own);
  return table;
}

Preset read_preset(const std::string& name, const Value& table) {
  const Value& min_cuda = table["cuda"]["min-version"];
  return {.name = normal_project_name(name),
          .backends = read_words(table["backends"], {"cuda", "rocm", "cpu"}),
          .systems = read_words(table["systems"], {"linux", "windows"}),
          .min_cuda = min_cuda.is_null() ? Version() : read_version(min_cuda.text()),
          .requirements = table["requirements"].strings(),
          .cuda = read_arch_rule(table["cuda"]),
          .rocm_default = gpu_names().parse_list(join(table["rocm"]["default-archs"].strings(), " ")),
          .shards = static_cast<int>(table["shards"].integer()),
          .note = table["note"].text(),
          .table = table};
}

std::vector<Preset> read_presets(const Value& data) {
  std::vector<Preset> presets;
  for (const Value::Member& own : data.members())
    read_entry("presets", own.value,
               [&] { presets.push_back(read_preset(own.key, whole_table(data, own.value))); });
  return presets;
}

const std::vector<Preset>& all_presets() {
  static const std::vector<Preset> presets = read_presets(load_data("presets"));
  return presets;
}

}  // namespace

std::string kind_name(const Backend& backend) {
  if (backend.is_cpu()) return "cpu";
  return backend.is_cuda() ? "cuda" : "rocm";
}

std::map<std::string, std::string> Preset::env(const Backend& backend) const {
  std::map<std::string, std::string> variables;
  for (const Value* source : {&table["env"], &table[kind_name(backend)]["env"]})
    for (const auto& [key, value] : source->members()) variables[key] = value.text();
  return variables;
}

std::string Preset::why_not(const Cell& cell) const {
  if (!systems.empty() && !includes(systems, to_string(cell.target.os)))
    return fmt::format("{} builds its kernels only on {}", name, join_words(systems, "and"));
  if (!backends.empty() && !includes(backends, kind_name(cell.backend)))
    return fmt::format("{} builds only for {}", name, join_words(backends, "and"));
  if (cell.backend.is_cuda() && cell.backend.version < min_cuda)
    return fmt::format("{} needs CUDA {} or later", name, min_cuda.to_string());
  return {};
}

const Preset* find_preset(std::string_view project) {
  const auto found = std::ranges::find(all_presets(), normal_project_name(project), &Preset::name);
  return found == all_presets().end() ? nullptr : &*found;
}

Strings preset_names() {
  Strings names;
  for (const Preset& preset : all_presets()) names.push_back(preset.name);
  return names;
}

}  // namespace gpuwheel::plan
