#include "steps/fingerprint.h"

#include "base/about.h"
#include "io/digest.h"
#include "io/knowledge.h"

namespace gpuwheel::steps {
namespace {

Value table_of(const std::map<std::string, std::string>& pairs) {
  Value table = Value::table();
  for (const auto& [name, text] : pairs) table.set(name, text);
  return table;
}

Value settings_value(const plan::Settings& settings, const Project& project) {
  // Naming every member makes a new setting a compile error here, where forgetting it would give stale
  // wheels. The two places that torch comes from are left out, since the recipe's Python stands for them.
  const auto& [label, env, config_settings, requirements, patches, before, test, test_requirements,
               emulate_gpu, skipped_fixes, has_preset, slim, require_device_code, pin_torch,
               allow_missing_kernels, repair, repair_exclude, torch_index, torch_links,
               allow_unsupported_compiler] = settings;
  Value value = Value::array();
  value.push(table_of(env)).push(table_of(config_settings));
  for (const Path& patch : patches) value.push(sha256_hex(project.patches.at(patch)));
  for (const std::string& text : project.applied_patches) value.push(sha256_hex(text));
  for (const Strings& command : before) value.push(command);
  value.push(label).push(requirements).push(test).push(test_requirements);
  value.push(skipped_fixes)
      .push(has_preset)
      .push(load_own_data("fixes"))
      .push(emulate_gpu)
      .push(require_device_code)
      .push(static_cast<int>(pin_torch));
  if (!slim) value.push("whole compiles");
  return value.push(allow_missing_kernels).push(repair).push(repair_exclude).push(allow_unsupported_compiler);
}

Value tools_value(const resolve::Recipe& recipe, const FingerprintInputs& inputs) {
  if (const std::optional<plan::Library>& library = recipe.library)
    return Value::table({{"toolchain", inputs.toolchain},
                         {"archive", library->archive},
                         {"cmake", table_of(library->cmake)}});
  return Value::table({{"torch", recipe.python->torch->full_version},
                       {"toolchain", inputs.toolchain},
                       {"date", contains(recipe.settings.label, "{date}") ? inputs.date : ""},
                       {"wheels", inputs.wheel_hashes}});
}

}  // namespace

Fingerprint take_fingerprint(const Project& project, const resolve::Recipe& recipe,
                             const FingerprintInputs& inputs) {
  const std::string digest = sha256_hex(to_compact_json(Value::table({
      {"gpuwheel", program_version()},
      {"source", project.snapshot.digest},
      {"target", recipe.cell.target.to_string()},
      {"backend", recipe.cell.backend.to_string()},
      {"archs", to_strings(recipe.cell.archs)},
      {"settings", settings_value(recipe.settings, project)},
      {"variables", inputs.variables},
      {"tools", tools_value(recipe, inputs)},
  })));
  if (!recipe.python) return {digest, digest};
  return {digest, fmt::format("{} {} {}", digest, recipe.python->full_version, recipe.python->prefix)};
}

}  // namespace gpuwheel::steps
