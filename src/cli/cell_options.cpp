#include "cli/cell_options.h"

namespace gpuwheel::cli {

std::vector<Option> cell_options(plan::Options& given) {
  return {{"--os", "OS", "windows or linux", &given.os},
          {"--cpu", "CPU", "x86_64 or aarch64", &given.cpu},
          {"--python", "PYTHON", "A version such as 3.12, or the path of an interpreter to build in",
           &given.python},
          {"--torch", "VERSION", "A version such as 2.7.1; 2.7 is the newest 2.7.x", &given.torch},
          {"--backend", "BACKEND", "cpu, or a CUDA or ROCm version such as cu128 or rocm7.2", &given.backend},
          {"--arch", "LIST", R"(GPUs, such as "8.6 9.0+PTX", Ampere, "RTX 3090", gfx1100 or native)",
           &given.arch},
          {"--only", "GLOB", "Keep the cells whose id matches, such as \"*-cp312-*\"", &given.only},
          {"--config", "FILE", "Read this file in place of the project's gpuwheel.toml", &given.config}};
}

std::vector<Option> setting_options(plan::Options& given) {
  return {
      {"--env", "NAME=VALUE", "Set a variable for the project's build; NAME alone passes yours on",
       &given.env},
      {"--label", "TEMPLATE", "The wheel's local version; by default {backend}torch{torch_minor}",
       &given.label},
      {"--glibc", "VERSION", "Make manylinux wheels for this glibc, such as 2.28, or for that of `torch`",
       &given.glibc},
      {"--trim-archs", "",
       "Compile only the architectures asked for, even where the configuration says otherwise",
       &given.trim_archs},
      {"--no-fixes", "", "Build the project as it is, without the fixes for known faults", &given.no_fixes}};
}

std::vector<Option> project_options(plan::Options& given) {
  return {{"--project", "NAME", "Keep only this project of a farm", &given.projects},
          {"--to", "DESTINATION", "Leave out the cells that this destination of `publish` already has",
           &given.to},
          {"--job", "FILE", "Take the cells of one job that `ci jobs --out` wrote", &given.job}};
}

}  // namespace gpuwheel::cli
