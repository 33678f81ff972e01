#include "compile/preprocessed.h"

#include "compile/compiler_run.h"
#include "compile/probe.h"
#include "io/text_file.h"

namespace gpuwheel::compile {

Preprocessed::Preprocessed(const Invocation& invocation, engine::Client& client, Path scratch, bool is_kept)
    : invocation_(&invocation), client_(&client), scratch_(std::move(scratch)), is_kept_(is_kept) {}

const Preprocessed::Passes& Preprocessed::passes() {
  if (!passes_) passes_ = is_kept_ ? read_kept() : preprocess();
  return *passes_;
}

Preprocessed::Passes Preprocessed::read_kept() const {
  Passes passes;
  for (const Path& file : list_folder(scratch_))
    if (const std::string name = file.filename().string(); matches_any(name, "*.cpp1.ii *.cpp4.ii"))
      passes[name] = read_file(file, gib);
  return passes;
}

Preprocessed::Passes Preprocessed::preprocess() const {
  constexpr std::uint64_t preprocessor_memory = 256 * mib;
  const std::vector<Preprocessing> steps = preprocessing_passes(*invocation_, scratch_);
  Passes passes;
  client_->add_job({.memory = preprocessor_memory, .known = true});
  for (const Preprocessing& step : steps) {
    Captured output = engine::supervise(*client_, {[&](unsigned /*threads*/) { return step.command; },
                                                   ran_out_of_memory, scratch_})
                          .output;
    if (output.status == 0) passes[step.name] = std::move(output.out);
  }
  client_->finish_job();
  return passes.size() == steps.size() ? passes : Passes();
}

}  // namespace gpuwheel::compile
