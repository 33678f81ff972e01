#include "compile/preprocessed.h"

#include "compile/compiler_run.h"
#include "compile/probe.h"
#include "io/text_file.h"

namespace gpuwheel::compile {

Preprocessed::Preprocessed(const Invocation& invocation, engine::Client& client, Path scratch,
                           std::vector<Path> kept)
    : invocation_(&invocation), client_(&client), scratch_(std::move(scratch)), kept_(std::move(kept)) {}

const Preprocessed::Texts& Preprocessed::passes() {
  if (!passes_) passes_ = kept_.empty() ? preprocess() : read_kept();
  return *passes_;
}

Preprocessed::Texts Preprocessed::read_kept() const {
  Texts passes;
  for (const Path& file : kept_) passes[file.filename().string()] = read_file(file, gib);
  return passes;
}

Preprocessed::Texts Preprocessed::preprocess() const {
  constexpr std::uint64_t preprocessor_memory = 256 * mib;
  const std::vector<Preprocessing> steps = preprocessing_passes(*invocation_, scratch_);
  Texts passes;
  client_->add_job({.memory = preprocessor_memory, .known = true});
  for (const Preprocessing& step : steps) {
    Captured output = engine::supervise(*client_, {[&](unsigned /*threads*/) { return step.command; },
                                                   ran_out_of_memory, scratch_})
                          .output;
    if (output.status == 0) passes[step.name] = std::move(output.out);
  }
  client_->finish_job();
  return passes.size() == steps.size() ? passes : Texts();
}

}  // namespace gpuwheel::compile
