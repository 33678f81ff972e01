// [ci]: what `gpuwheel ci` writes into a workflow. No text in it holds `${{` or a control character.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "model/platform.h"
#include "plan/reader.h"

namespace gpuwheel::plan {

struct CiSettings {
  Strings branches{"main"};
  Strings tags{"v*"};  // by default only where the destination needs a tag
  Strings paths;
  std::string schedule;
  std::string repository;  // `owner/name`; empty to ask git

  std::string install;  // gpuwheel itself, as a requirement; empty for this version
  std::map<Os, Strings> runners;
  Strings arm_runner{};
  bool accept_msvc_license = false;  // for the Windows cells on a Linux runner
  int cells_per_run = 0;             // of a farm; 0 leaves it to data/ci.toml
  int shards = 0;                    // 0 leaves it to the preset
  Seconds time_limit = std::chrono::minutes(330);

  std::string publish = "github:{repository}@{tag}";  // empty for nowhere
  std::string upload_on = "tags";                     // or `branches`, or `both`
  std::string environment;
  std::string role;
  std::string region;
  std::string endpoint;
  bool public_read = false;
  bool pages = false;

  const Strings& runner_for(const Platform& target) const {
    return target.cpu == "x86_64" ? runners.at(target.os) : arm_runner;
  }
};

Strings ci_keys();
CiSettings read_ci_settings(const Value& table, const Reader& reader, bool is_farm);
bool is_repository_name(std::string_view name);

}  // namespace gpuwheel::plan
