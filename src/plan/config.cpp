#include "plan/config.h"

#include <algorithm>

#include "io/simple_index.h"
#include "io/text_file.h"
#include "plan/keys.h"
#include "platform/files.h"
#include "source/git.h"
#include "source/sdist.h"
#include "wheel/package_version.h"

namespace gpuwheel::plan {
namespace {

const Strings& table_names() {
  static const Strings names{"matrix", "gpu", "build", "library", "override", "ci", "project"};
  return names;
}

Strings axis_names() {
  Strings names;
  for (const Axis axis : all_axes) names.emplace_back(to_string(axis));
  return names;
}

Strings valid_keys(std::string_view table) {
  if (table == "ci") return ci_keys();
  if (table == "project") {
    Strings keys{"source", "name", "version", "tag", "override"};
    for (const char* other : {"matrix", "gpu", "build"}) append(keys, valid_keys(other));
    return keys;
  }
  Strings keys = table == "matrix" ? axis_names() : keys_of_table(table);
  if (table == "matrix") keys.insert(keys.end(), {"exclude", "include"});
  if (table != "override") return keys;
  for (const char* other : {"gpu", "build", "library"})
    std::ranges::copy(keys_of_table(other), std::back_inserter(keys));
  keys.emplace_back("when");
  return keys;
}

std::string hint_for_key(const std::string& key, const Strings& valid) {
  for (const std::string& table : table_names())
    if (includes(valid_keys(table), key))
      return fmt::format("`{}` belongs in {}", key,
                         includes({"override", "project"}, table) ? "[[" + table + "]]" : "[" + table + "]");
  if (includes({"arch", "archs", "architectures"}, key))
    return "architectures go in `cuda` or `rocm` of [gpu]";
  return did_you_mean(nearest(key, valid));
}

void check_keys(const Value& table, const std::string& place, const Strings& valid, const Reader& reader) {
  for (const auto& [key, value] : table.members())
    if (!includes(valid, key))
      reader.refuse(value, fmt::format("unknown key `{}` {}", printable(key), place),
                    place == "in [matrix]" && key == "cuda"
                        ? "CUDA versions go in `backend`, and architectures in `cuda` of [gpu]"
                        : hint_for_key(key, valid));
}

const Value& checked_table(const Value& document, const std::string& name, const Reader& reader) {
  const Value& table = document[name];
  if (!table.is_null() && !table.is_table())
    reader.refuse(table, fmt::format("`{}` is a table, not {}", name, table.kind_name()),
                  fmt::format("write [{}] on a line of its own, with its keys below", name));
  check_keys(table, fmt::format("in [{}]", name), valid_keys(name), reader);
  return table;
}

// `read` adds what one item of the axis stands for.
template <typename Read>
Axes read_axes(const Value& table, const Config& config, const Read& read) {
  Axes axes;
  for (const Axis axis : all_axes) {
    const std::string_view key = to_string(axis);
    const Value& list = table[key];
    if (list.is_null()) continue;
    if (config.is_library ? axis == Axis::python || axis == Axis::torch : axis == Axis::config)
      config.reader.refuse(
          list, fmt::format("`{}` is no axis of a {}", key, config.is_library ? "library" : "wheel"),
          config.is_library ? "remove it, or remove [library]" : "remove it, or add [library]");
    for (const Value& item : config.reader.scalars(list, key))
      config.reader.located(item, [&] { read(axis, item.text(), axes[axis]); });
    if (axes[axis].empty())
      config.reader.refuse(list, fmt::format("`{}` is empty", key), "name a value, or remove the key");
  }
  return axes;
}

void check_entry(const Value& entry, const std::string& name, const Reader& reader) {
  reader.expect_table(entry, name);
  check_keys(entry, fmt::format("in `{}`", name), axis_names(), reader);
  if (entry.members().empty())
    reader.refuse(entry, fmt::format("an entry of `{}` names no axis", name),
                  R"(write it like { os = "windows" })");
}

Selector read_selector(const Value& entry, const std::string& name, const Config& config) {
  check_entry(entry, name, config.reader);
  const auto add = [](Axis axis, std::string_view text, Strings& patterns) {
    patterns.push_back(read_pattern(axis, text));
  };
  return {read_axes(entry, config, add), config.reader.where(entry)};
}

void read_matrix(const Value& matrix, Config& config) {
  config.matrix = read_axes(matrix, config, add_values);
  for (const Value& entry : config.reader.tables(matrix["exclude"], "exclude"))
    config.exclude.push_back(read_selector(entry, "exclude", config));
  for (const Value& entry : config.reader.tables(matrix["include"], "include")) {
    check_entry(entry, "include", config.reader);
    config.include.push_back(read_axes(entry, config, add_values));
  }
}

Layer read_override(const Value& entry, const Config& config) {
  check_keys(entry, "in [[override]]", valid_keys("override"), config.reader);
  if (entry["when"].is_null())
    config.reader.refuse(entry, "this override has no `when`",
                         R"(add a line like when = { os = "windows" })");
  Layer layer{read_selector(entry["when"], "when", config), Value::table(), config.reader};
  for (const auto& [key, value] : entry.members()) {
    if (!config.is_library && includes(keys_of_table("library"), key))
      config.reader.refuse(value, fmt::format("`{}` is a key of a library", key),
                           "remove it, or add [library]");
    if (key != "when") layer.keys.set(key, value);
  }
  return layer;
}

// Applies each layer once, so that a wrong value shows even where no cell matches it.
void check_layers(const Config& config) {
  Choices base;
  config.layers.front().apply(base);
  for (const Layer& layer : config.layers) {
    Choices choices = base;
    layer.apply(choices);
    if (!choices.library.git.empty() && choices.library.commit.empty())
      config.reader.refuse(layer.keys["source"], "a git `source` needs a `commit`",
                           "`git ls-remote URL HEAD` prints the newest");
  }
}

void read_layers(const Value& base_keys, const Value& overrides, Config& config) {
  config.layers.push_back({.keys = base_keys, .reader = config.reader});
  for (const Value& entry : config.reader.tables(overrides, "override"))
    config.layers.push_back(read_override(entry, config));
  check_layers(config);
}

void check_project_entry(const ProjectEntry& entry, const Value& table, const Reader& reader) {
  if (trim(entry.source).empty())
    reader.refuse(table, "this project has no `source`",
                  "name a folder, a git URL, an sdist, or a requirement such as causal-conv1d==1.7.0");
  if (source::requirement_name(entry.name) != entry.name)
    reader.refuse(table["name"], fmt::format("`{}` is no project's name", printable(table["name"].text())),
                  "write the name that pip installs it by");
  if (!entry.version.empty() && !wheel::PackageVersion::parse(entry.version))
    reader.refuse(table["version"], fmt::format("`{}` is no version", printable(entry.version)),
                  R"(write the version that the wheels get, like "1.2.0")");
  if (entry.tag.empty()) return;
  const auto location =
      reader.located(table["source"], [&] { return source::parse_git_location(entry.source); });
  if (!location || !location->ref.empty() || !entry.version.empty())
    reader.refuse(table["tag"], "`tag` chooses the newest release of a git repository",
                  "give a git URL without `@` and a ref as the `source`, and leave out `version`");
}

ProjectEntry read_project_entry(const Value& table, const Reader& reader) {
  check_keys(table, "in [[project]]", valid_keys("project"), reader);
  ProjectEntry entry{.source = reader.text(table["source"], "source"),
                     .name = normal_project_name(reader.text(table["name"], "name")),
                     .version = reader.text(table["version"], "version"),
                     .tag = reader.text(table["tag"], "tag"),
                     .where = reader.where(table),
                     .config = {.reader = reader}};
  // One file serves both systems, so a backslash separates on both.
  entry.source = replace_all(entry.source, "\\", "/");
  check_project_entry(entry, table, reader);
  read_matrix(table, entry.config);
  Value keys = Value::table();
  for (const auto& [key, value] : table.members())
    if (includes(keys_of_table("gpu"), key) || includes(keys_of_table("build"), key)) keys.set(key, value);
  read_layers(keys, table["override"], entry.config);
  return entry;
}

Config read_config(const Path& file) {
  return parse_config(parse_toml(read_text(file, 256 * kib), file.string()), file);
}

Finding ignored_file(const Path& file, const std::string& why, const std::string& hint) {
  return {"configuration", Severity::warning, fmt::format("`{}` is not read: {}", file, why), hint};
}

std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](char c) { return !is_letter(c); });
  return letters;
}

// Without its configuration, a project would silently get the default cells and none of its settings.
void refuse_misnamed_config(const Path& folder, const Value& pyproject, const Path& pyproject_file) {
  // Notepad adds .txt, and Explorer hides it.
  for (const Path& file : list_folder(folder.empty() ? "." : folder))
    if (const std::string name = file.filename().string();
        matches_any(letters_of(name), "gpuwheeltoml gpuwheelstoml gpuwheeltomltxt gpuwheeltomltoml") &&
        matches_any(lower(name), "*.toml *.txt"))
      throw Error::usage(fmt::format("`{}` is not read", from_working_folder(file)),
                         "the configuration's name is gpuwheel.toml", "rename it, or name it with --config");
  for (const auto& [key, table] : pyproject["tool"].members())
    if (matches_any(letters_of(key), "gpuwheel gpuwheels"))
      Reader(pyproject_file)
          .refuse(table, fmt::format("[tool.{}] is not read", printable(key)), "name it [tool.gpuwheel]");
}

}  // namespace

void Layer::apply(Choices& choices) const {
  for (const auto& [key, value] : keys.members()) apply_key(key, value, reader, choices);
}

Config config_in_farm(Config own, const Config& farm, const ProjectEntry& entry) {
  Config config = std::move(own);
  const auto names_cells = [](const Config& one) { return !one.matrix.empty() || !one.include.empty(); };
  if (names_cells(farm) || names_cells(entry.config)) {
    config.matrix = farm.matrix;
    for (const auto& [axis, values] : entry.config.matrix) config.matrix[axis] = values;
    config.include = entry.config.include.empty() ? farm.include : entry.config.include;
  }
  for (const Config* stronger : {&farm, &entry.config}) {
    append(config.exclude, stronger->exclude);
    append(config.layers, stronger->layers);
  }
  append(config.warnings, farm.warnings);
  config.reader = farm.reader;
  config.ci = farm.ci;
  return config;
}

Config parse_config(const Value& document, const Path& file) {
  Config config{.reader = Reader(file)};
  const bool nested = file.filename() == "pyproject.toml" || !document["tool"]["gpuwheel"].is_null();
  const Value& root = nested ? document["tool"]["gpuwheel"] : document;
  config.reader.expect_table(root, "tool.gpuwheel");
  // Tables beside [tool.gpuwheel] would be lost without a word.
  for (const std::string& name : nested ? table_names() : Strings{})
    if (!document[name].is_null() && !root.is_null() && !(name == "project" && document[name].is_table()))
      config.reader.refuse(document[name], fmt::format("[{}] stands outside [tool.gpuwheel]", name),
                           fmt::format("name it [tool.gpuwheel.{}]", name));
  check_keys(root, "at the top", table_names(), config.reader);

  config.is_library = !root["library"].is_null();
  read_matrix(checked_table(root, "matrix", config.reader), config);
  Value base_keys = Value::table();
  for (const char* name : {"gpu", "build", "library"})
    base_keys.merge(checked_table(root, name, config.reader));
  read_layers(base_keys, root["override"], config);
  if (!root["project"].is_null() && config.is_library)
    config.reader.refuse(root["library"], "[library] and [[project]] do not go together",
                         "give the library a file of its own");
  for (const Value& table : config.reader.tables(root["project"], "project"))
    config.projects.push_back(read_project_entry(table, config.reader));
  config.ci =
      read_ci_settings(checked_table(root, "ci", config.reader), config.reader, !config.projects.empty());
  return config;
}

Config find_config(const Path& folder, const Path& file) {
  if (!file.empty()) return read_config(file);
  const Path own = from_working_folder(folder / "gpuwheel.toml");
  const Path shared = from_working_folder(folder / "pyproject.toml");
  const Value pyproject = is_file(shared) ? read_toml(shared) : Value();
  const bool in_pyproject = !pyproject["tool"]["gpuwheel"].is_null();
  if (status_of(own, false).kind != FileStatus::Kind::missing) {
    Config config = read_config(own);
    if (in_pyproject)
      config.warnings.push_back(ignored_file(shared, "gpuwheel.toml takes the place of its [tool.gpuwheel]",
                                             "keep one of the two"));
    return config;
  }
  if (in_pyproject) return parse_config(pyproject, shared);
  refuse_misnamed_config(folder, pyproject, shared);
  return {};
}

}  // namespace gpuwheel::plan
