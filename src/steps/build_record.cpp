#include "steps/build_record.h"

#include "base/about.h"
#include "io/digest.h"
#include "io/secret_variables.h"

namespace gpuwheel::steps {
namespace {

// A wheel is public, so it gets only switches, and values of a known meaning that name no folder.
Value public_values(const std::map<std::string, std::string>& pairs) {
  Value table = Value::table();
  for (const auto& [name, value] : pairs) {
    const bool is_switch = includes({"", "0", "1", "true", "false", "on", "off", "yes", "no"}, lower(value));
    const bool has_path = value.find_first_of("/\\") != std::string::npos;
    const std::string shown = is_switch ? value : mask_variable(name, value);
    table.set(name, has_path ? "***" : shown);
  }
  return table;
}

Value recorded_settings(const plan::Settings& settings, const Project& project) {
  Strings patches;
  for (const Path& patch : settings.patches) patches.push_back(sha256_hex(project.patches.at(patch)));
  for (const std::string& text : project.applied_patches) patches.push_back(sha256_hex(text));
  return Value::table({{"label", settings.label},
                       {"env", public_values(settings.env)},
                       {"config_settings", public_values(settings.config_settings)},
                       {"patches", patches},
                       {"before", settings.before.size()},
                       {"skipped_fixes", settings.skipped_fixes},
                       {"slim", settings.slim},
                       {"pin_torch", plan::torch_pin_names.at(static_cast<std::size_t>(settings.pin_torch))},
                       {"repair", settings.repair},
                       {"repair_exclude", settings.repair_exclude}});
}

Value text_or_null(const std::string& text) {
  return text.empty() ? Value() : Value(text);
}

}  // namespace

Value build_record(const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                   const Origin& origin) {
  const environment::Python& python = *recipe.python;
  const Project& project = *origin.project;
  // The digest of a folder that someone works in would change with each stray file there.
  const std::string digest = project.source.request.empty() ? "" : project.snapshot.digest;
  return Value::table({{"format", 1},
                       {"gpuwheel", program_version()},
                       {"cell", recipe.cell.id()},
                       {"platform", recipe.cell.target.to_string()},
                       {"python", python.full_version},
                       {"torch", python.torch->full_version},
                       {"backend", recipe.cell.backend.to_string()},
                       {"archs", to_strings(recipe.cell.archs)},
                       {"toolchain", toolchain.record},
                       {"wine", text_or_null(variable("GPUWHEEL_WINE_VERSION"))},
                       {"commit", text_or_null(project.snapshot.commit)},
                       {"source_digest", text_or_null(digest)},
                       {"requirements", origin.requirements},
                       {"settings", recorded_settings(recipe.settings, project)},
                       {"fixes", to_value(origin.fixes)}});
}

}  // namespace gpuwheel::steps
