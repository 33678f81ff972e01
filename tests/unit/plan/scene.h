// A project, a command line and a machine, to plan for without touching any of them.
#pragma once

#include "plan/expand.h"

namespace gpuwheel::plan {

struct Scene {
  std::string toml;
  Options options;
  Project project;
  toolchain::MachineGpus gpus;
  std::optional<environment::Python> active;
  std::vector<environment::Python> interpreters;
  Variables variables{Os::linux};
  Os os = Os::linux;

  Machine machine() const {
    return {os, {}, variables, [this] { return gpus; }, [this] { return active; }};
  }

  Plan plan() const {
    Request request = read_request(options);
    request.interpreters = interpreters;
    return expand(
        {project, parse_config(parse_toml(toml, "gpuwheel.toml"), "gpuwheel.toml"), request, machine()});
  }

  // The first cell.
  PlannedCell cell() const { return plan().cells.at(0); }
  std::string archs() const { return join(to_strings(cell().cell.archs), " "); }

  std::string ids() const {
    Strings all;
    for (const PlannedCell& planned : plan().cells) all.push_back(planned.cell.id());
    return join(all, " ");
  }

  std::string notes() const {
    std::string text;
    for (const Finding& note : plan().notes)
      text += fmt::format("{}: {}\n", to_string(note.severity), note.message);
    return text;
  }

  // Message and hint of the usage error.
  std::string refusal() const {
    try {
      return "planned " + ids();
    } catch (const Error& error) {
      return fmt::format("exit {}: {} | {}", error.exit_status(), error.message(), error.hint());
    }
  }
};

inline Scene scene_of(const std::string& torch, const std::string& backend, const Strings& arch = {}) {
  return {.options = {.python = {"3.12"}, .torch = {torch}, .backend = {backend}, .arch = arch}};
}

inline environment::Python python_with(const std::string& torch, const std::string& backend) {
  environment::Python python{.executable = "/env/bin/python", .version = {{3, 12}}};
  if (!torch.empty()) python.torch = {.version = torch, .backend = *Backend::parse(backend)};
  return python;
}

}  // namespace gpuwheel::plan

#define EXPECT_HOLDS(text, part) EXPECT_PRED2(contains, text, part)
