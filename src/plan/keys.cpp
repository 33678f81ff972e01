#include "plan/keys.h"

#include <algorithm>

#include "fixes/table.h"
#include "io/knowledge.h"
#include "plan/glibc.h"
#include "plan/label.h"
#include "plan/presets.h"

namespace gpuwheel::plan {
namespace {

ArchRequest arch_request_in(const Entry& entry) {
  for (const Value& item : entry.reader.scalars(entry.value, entry.key)) {
    const Archs archs =
        entry.reader.located(item, [&] { return gpu_names().parse_list(item.text(), Archs{}); });
    for (const Arch& arch : archs)
      if (arch.is_amd() != (entry.key == "rocm"))
        entry.reader.refuse(item, fmt::format("{} does not belong in `{}`", arch.to_string(), entry.key),
                            fmt::format("move it to `{}`", arch.is_amd() ? "rocm" : "cuda"));
  }
  const std::string list = join(entry.texts(), ";");
  if (split(list, " ,;").empty())
    entry.refuse(fmt::format("`{}` is empty", entry.key),
                 "name an architecture, or remove the key to use the default");
  return {list, entry.reader.where(entry.value)};
}

std::string label_in(const Entry& entry) {
  std::string pattern = entry.is_switch() && !entry.flag() ? "" : entry.text();
  entry.reader.located(entry.value, [&] { check_label(pattern); });
  return pattern;
}

std::string glibc_in(const Entry& entry) {
  if (entry.is_switch()) return entry.flag() ? "torch" : "";
  const std::string text = entry.text();
  return entry.reader.located(entry.value, [&] { return read_glibc(text); });
}

std::vector<Path> patches_in(const Entry& entry) {
  std::vector<Path> files;
  for (const Value& item : entry.reader.scalars(entry.value, entry.key))
    files.push_back(entry.reader.path(item, entry.key));
  return files;
}

std::vector<Strings> commands_in(const Entry& entry) {
  const std::vector<Value>& items = entry.value.items();
  if (!entry.value.is_array() || !std::ranges::all_of(items, &Value::is_array)) {
    const Strings words = split(join(entry.value.strings(), " "), " ");
    entry.refuse(fmt::format("`{}` takes a list of commands, each a list", entry.key),
                 fmt::format("write it like {} = [{}]", entry.key, to_compact_json(words)));
  }
  std::vector<Strings> commands;
  for (const Value& item : items) {
    commands.push_back(entry.reader.command(item, entry.key));
    if (commands.back().empty()) entry.reader.refuse(item, "a command is empty", "remove it");
  }
  return commands;
}

TorchPin pin_in(const Entry& entry) {
  if (entry.is_switch()) return entry.flag() ? TorchPin::minor : TorchPin::none;
  const Strings names(torch_pin_names.begin(), torch_pin_names.end());
  const std::string word = entry.reader.choice(entry.value, entry.key, names);
  return static_cast<TorchPin>(std::ranges::find(names, word) - names.begin());
}

std::string index_in(const Entry& entry) {
  std::string url = entry.text();
  entry.reader.located(entry.value, [&] {
    return expand_template(url, [](std::string_view field) -> std::string {
      if (field == "backend") return {};
      throw Error::usage(fmt::format("unknown field `{{{}}}`", field), "", did_you_mean("{backend}"));
    });
  });
  return url.empty() || contains(url, "://") ? url : entry.reader.path(entry.value, entry.key).string();
}

std::optional<std::string> preset_in(const Entry& entry) {
  if (entry.is_switch()) return entry.flag() ? std::nullopt : std::optional<std::string>("");
  const Preset* preset = find_preset(entry.text());
  if (preset == nullptr)
    entry.refuse(fmt::format("there is no preset `{}`", entry.text()),
                 did_you_mean(nearest(entry.text(), preset_names())));
  return preset->name;
}

void read_skipped_fixes(const Entry& entry, Choices& to) {
  for (const Value& item : entry.reader.scalars(entry.value, entry.key)) {
    if (fixes::find_fix(item.text()) == nullptr || contains(item.text(), "."))
      entry.reader.refuse(item, fmt::format("there is no fix `{}`", printable(item.text())),
                          did_you_mean(nearest(item.text(), fixes::fix_ids())));
    switch_fixes(to.settings, item.text(), false);
  }
}

std::string file_part_in(const Entry& entry) {
  entry.reader.located(entry.value, [&] { check_file_name(entry.text()); });
  return entry.text();
}

void read_library_source(const Entry& entry, Choices& to) {
  const std::string source = entry.text();
  const bool remote = contains(source, "://") || source.starts_with("git@");
  to.library.git = remote ? source.substr(source.starts_with("git+") ? 4 : 0) : "";
  to.library.folder = remote ? Path() : entry.reader.path(entry.value, entry.key);
}

std::string commit_in(const Entry& entry) {
  std::string commit = lower(entry.text());
  if ((commit.size() != 40 && commit.size() != 64) ||
      commit.find_first_not_of("0123456789abcdef") != std::string::npos)
    entry.refuse(fmt::format("`{}` is no full commit id", entry.text()),
                 "a branch or tag can move; `git ls-remote URL NAME` prints its commit");
  return commit;
}

void read_cmake_variables(const Entry& entry, Choices& to) {
  entry.reader.read_map(entry.value, entry.key, to.library.cmake, {"ON", "OFF"});
  for (const auto& [name, value] : entry.value.members()) {
    const std::string& pattern = to.library.cmake[name];
    entry.reader.located(value, [&] { check_library_template(pattern); });
  }
}

std::string archive_in(const Entry& entry) {
  entry.reader.located(entry.value, [&] { check_archive_template(entry.text()); });
  return entry.text();
}

const std::vector<Key<Choices>>& all_keys() {
  using In = const Entry&;
  static const std::vector<Key<Choices>> keys{
      {"gpu", "cuda", [](In in, Choices& to) { to.cuda = arch_request_in(in); }},
      {"gpu", "rocm", [](In in, Choices& to) { to.rocm = arch_request_in(in); }},
      {"build", "label", [](In in, Choices& to) { to.settings.label = label_in(in); }},
      {"build", "env", [](In in, Choices& to) { in.reader.read_map(in.value, in.key, to.settings.env); }},
      {"build", "config-settings",
       [](In in, Choices& to) {
         in.reader.read_map(in.value, in.key, to.settings.config_settings, {"true", "false"});
       }},
      {"build", "requirements", [](In in, Choices& to) { to.settings.requirements = in.texts(); }},
      {"build", "patches", [](In in, Choices& to) { to.settings.patches = patches_in(in); }},
      {"build", "before", [](In in, Choices& to) { to.settings.before = commands_in(in); }},
      {"build", "test", [](In in, Choices& to) { to.settings.test = in.reader.command(in.value, in.key); }},
      {"build", "test-requirements", [](In in, Choices& to) { to.settings.test_requirements = in.texts(); }},
      {"build", "fixes", [](In in, Choices& to) { switch_fixes(to.settings, "*", in.flag()); }},
      {"build", "skip-fixes", read_skipped_fixes},
      {"build", "trim-archs",
       [](In in, Choices& to) { switch_fixes(to.settings, "archs-dropped", in.flag()); }},
      {"build", "emulate-gpu", [](In in, Choices& to) { to.settings.emulate_gpu = in.flag(); }},
      {"build", "require-device-code",
       [](In in, Choices& to) { to.settings.require_device_code = in.flag(); }},
      {"build", "allow-missing-kernels",
       [](In in, Choices& to) { to.settings.allow_missing_kernels = in.flag(); }},
      {"build", "pin-torch", [](In in, Choices& to) { to.settings.pin_torch = pin_in(in); }},
      {"build", "slim", [](In in, Choices& to) { to.settings.slim = in.flag(); }},
      {"build", "repair", [](In in, Choices& to) { to.settings.repair = in.flag(); }},
      {"build", "repair-exclude", [](In in, Choices& to) { to.settings.repair_exclude = in.texts(); }},
      {"build", "torch-index", [](In in, Choices& to) { to.settings.torch_index = index_in(in); }},
      {"build", "torch-links", [](In in, Choices& to) { to.settings.torch_links = index_in(in); }},
      {"build", "allow-unsupported-compiler",
       [](In in, Choices& to) { to.settings.allow_unsupported_compiler = in.flag(); }},
      {"build", "glibc", [](In in, Choices& to) { to.glibc = glibc_in(in); }},
      {"build", "cross", [](In in, Choices& to) { to.cross = in.flag(); }},
      {"build", "preset", [](In in, Choices& to) { to.preset = preset_in(in); }},
      {"library", "name", [](In in, Choices& to) { to.library.name = file_part_in(in); }},
      {"library", "version", [](In in, Choices& to) { to.library.version = file_part_in(in); }},
      {"library", "source", read_library_source},
      {"library", "commit", [](In in, Choices& to) { to.library.commit = commit_in(in); }},
      {"library", "cmake", read_cmake_variables},
      {"library", "archive", [](In in, Choices& to) { to.library.archive = archive_in(in); }}};
  return keys;
}

}  // namespace

Strings keys_of_table(std::string_view table) {
  Strings names;
  for (const Key<Choices>& key : all_keys())
    if (key.table == table) names.emplace_back(key.name);
  return names;
}

void apply_key(const std::string& key, const Value& value, const Reader& reader, Choices& choices) {
  std::ranges::find(all_keys(), key, &Key<Choices>::name)->apply({key, value, reader}, choices);
}

}  // namespace gpuwheel::plan
