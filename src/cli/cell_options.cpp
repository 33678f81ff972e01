#include "cli/cell_options.h"

namespace gpuwheel::cli {

std::vector<Option> cell_options(const std::vector<Option>& more) {
  std::vector<Option> options{
      {"--os", "OS", "windows or linux", true},
      {"--python", "PYTHON", "A version such as 3.12, or the path of an interpreter to build in", true},
      {"--torch", "VERSION", "A version such as 2.7.1; 2.7 is the newest 2.7.x", true},
      {"--backend", "BACKEND", "cpu, or a CUDA or ROCm version such as cu128 or rocm7.2", true},
      {"--arch", "LIST", R"(GPUs, such as "8.6 9.0+PTX", Ampere, "RTX 3090", gfx1100 or native)", true},
      {"--only", "GLOB", "Keep the cells whose id matches, such as \"*-cp312-*\"", true},
      {"--config", "FILE", "Read this file in place of the project's gpuwheel.toml"}};
  append(options, more);
  return options;
}

std::vector<Option> setting_options() {
  return {{"--env", "NAME=VALUE", "Set a variable for the project's build; NAME alone passes yours on", true},
          {"--label", "TEMPLATE", "The wheel's local version; by default {backend}torch{torch_minor}"},
          {"--trim-archs", "", "Of the architectures that setup.py fixes, compile only those asked for"}};
}

std::vector<Option> project_options() {
  return {{"--project", "NAME", "Keep only this project of a farm", true},
          {"--to", "DESTINATION", "Leave out the cells that this destination of `publish` already has"},
          {"--job", "FILE", "Take the cells of one job that `ci jobs --out` wrote"}};
}

plan::Options read_cell_options(const Arguments& arguments) {
  plan::Options options{.os = arguments.list("--os"),
                        .python = arguments.list("--python"),
                        .torch = arguments.list("--torch"),
                        .backend = arguments.list("--backend"),
                        .arch = arguments.list("--arch"),
                        .only = arguments.list("--only"),
                        .env = arguments.list("--env"),
                        .trim_archs = arguments.has("--trim-archs"),
                        .config = arguments.text("--config"),
                        .projects = arguments.list("--project"),
                        .to = arguments.text("--to"),
                        .job = arguments.text("--job")};
  if (arguments.has("--label")) options.label = arguments.text("--label");
  return options;
}

}  // namespace gpuwheel::cli
