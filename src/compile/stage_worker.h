// Gets the result of a single stage: from the cache, or by running the stage when the coordinator allows.
#pragma once

#include <functional>

#include "compile/stage_cache.h"
#include "compile/staged_compile.h"
#include "compile/stages.h"

namespace gpuwheel::compile {

// What the stages of a worker have cost.
struct StageCost {
  Seconds time{};
  std::uint64_t peak = 0;
  int restarts = 0;
  std::string problem{};  // engine::Client::problem()
  std::uint64_t budget = 0;
};

// For one thread. Its functions throw RunWhole when a stage fails.
class StageWorker {
 public:
  struct Outcome {
    StageResult result;
    std::string key;
    bool was_reused = false;
  };

  // `scratch` is for the stages' temporary files. `check` throws to end a wait or a stage.
  StageWorker(const Task& task, const StagedRequest& request, const Variables& variables, Path scratch,
              std::function<void()> check);

  // Runs the stage without the cache. The worker keeps its turn afterwards.
  Captured execute(const Stage& stage);
  // Cuts a text during a turn of its own, as large as the preprocessor's.
  SlimText cut(const SlimPass& slim, const Stage& preprocessor, std::string_view text, slim::Target target);
  // Leaves the stage's outputs in their files.
  Outcome run_or_reuse(const Stage& stage, const std::vector<FileMeaning>& inputs);
  bool is_cached(const Stage& stage, const std::vector<FileMeaning>& inputs) const;

  const StageCost& cost() const { return cost_; }

 private:
  Strings keys_of(const Stage& stage, const std::vector<FileMeaning>& inputs) const;
  std::optional<StageResult> find(const Stage& stage, const Strings& keys) const;
  std::optional<StageResult> find_or_wait(const Stage& stage, const Strings& keys);
  StageResult run(const Stage& stage, const std::string& places);

  const Task* task_;
  const StagedRequest* request_;
  const Variables* variables_;
  Path scratch_;
  engine::Client client_;
  StageCost cost_;
};

// The cache is only a help, so trouble with its disk fails no stage.
void ignoring_disk_errors(const std::function<void()>& step);

}  // namespace gpuwheel::compile
