// The options that `build` and `run` have for their compiles.
#pragma once

#include "cli/command.h"
#include "compile/options.h"

namespace gpuwheel::cli {

struct CompileArguments {
  std::optional<std::string> memory;
  std::optional<std::string> jobs;
  std::optional<std::string> time_limit;
  std::optional<std::string> shard;  // only `build` has this option
  bool no_cache = false;
  bool no_slim = false;
  bool audit_cache = false;
};

std::vector<Option> compile_options(CompileArguments& given);
// Variables such as GPUWHEEL_MEMORY give what the options leave open.
compile::Options read_compile_options(const CompileArguments& given);

}  // namespace gpuwheel::cli
