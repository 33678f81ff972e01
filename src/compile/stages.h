// A compile as the commands that it consists of, so that the launcher can cut the preprocessed text, keep
// each command's result, and run the commands for several architectures side by side.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "compile/invocation.h"

namespace gpuwheel::compile {

// Thrown by whatever finds that the compiler must be run as it was given. An empty text means that stages
// would gain nothing.
struct RunWhole : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Stage {
  enum class Kind {
    preprocess,  // prints the text, of which the launcher writes the cut form to the one output
    split,       // cudafe++, which turns CUDA into plain C++ for the host
    device,      // cicc, or Clang for one GPU
    list,        // cicc on a text without the kernels' bodies; see slim/instances.h
    assemble,    // ptxas
    pack,        // fatbinary and its like, which are too quick for the cache
    host,        // writes the object
  };

  Kind kind = Kind::host;
  std::string label;  // such as `cicc compute_90`
  Strings argv;
  Strings inputs{};  // files that earlier stages write
  Strings outputs{};
  // The words that decide the result, apart from the inputs' content. None names a folder that may move.
  Strings key_words{};
  bool is_for_device = false;  // of a preprocessor
};

struct StagePlan {
  Variables variables;
  std::vector<Stage> stages;  // each after those that write its inputs; the last is the `host` stage
};

// The stages keep their files in `folder`. Throws RunWhole or Uncacheable.
StagePlan plan_stages(const Invocation& invocation, const Path& folder);

// For plan_stages(), by compiler.
StagePlan plan_nvcc_stages(const Invocation& invocation, const Path& folder);
StagePlan plan_clang_gpu_stages(const Invocation& invocation, const Path& folder);

// Fills in the files of the last stage in `plan` from its words: a file in `folder` that an earlier stage
// writes is an input, and any other is an output. In the key a file stands as its number.
void connect_last_stage(StagePlan& plan, const Path& folder);

// Without the options that only the preprocessor reads, such as -I and -D.
Strings without_preprocessor_options(const Strings& words, bool is_cl);

// Sixteen hexadecimal digits that tell this object from the others in a link, and that are the same for every
// Python, torch, architecture and work folder. GPU compilers build unique names on such an id.
std::string unit_id(const Invocation& invocation);

}  // namespace gpuwheel::compile
