#include "compile/stage_worker.h"

#include <algorithm>

#include "base/error.h"
#include "compile/demand.h"
#include "engine/key.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/memory.h"
#include "slim/device_roots.h"

namespace gpuwheel::compile {
namespace {

constexpr std::uint64_t largest_stage_output = 4 * gib;

// cudafe++ gives a kernel template a stub that launches nothing, and cicc replaces it for each instance that
// it has compiled. Should a cut hide an instance from cicc, the object would link and do nothing. With this
// name in the stub, the object shows the loss.
constexpr std::string_view empty_launch = "::cudaLaunchKernel(0, 0, 0, 0, 0, 0)";
constexpr std::string_view lost_kernel = "gpuwheel_lost_a_kernel";

std::string with_marked_stubs(std::string_view text) {
  return fmt::format("void {}();\n{}", lost_kernel,
                     replace_all(text, empty_launch, fmt::format("::{}()", lost_kernel)));
}

// The first error of a stage, to say why the file was compiled whole.
std::string first_error_of(const Captured& output) {
  constexpr std::size_t longest = 300;
  for (const std::string& line : split_lines(output.err + output.out))
    if (matches_any(line, "*error:* *error?C* *error?#*"))
      return ": " + line.substr(line.size() - std::min(line.size(), longest));
  return "";
}

}  // namespace

void ignoring_disk_errors(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): storing the whole object reports the same trouble
  }
}

StageWorker::StageWorker(const Task& task, const StagedRequest& request, const Variables& variables,
                         Path scratch, std::function<void()> check)
    : task_(&task),
      request_(&request),
      variables_(&variables),
      scratch_(std::move(scratch)),
      client_(client_for(task, std::move(check))) {}

Captured StageWorker::execute(const Stage& stage) {
  engine::History history = load_history(*task_, &stage);
  const auto command = [&](unsigned /*threads*/) {
    if (task_->run != nullptr) task_->run->send_running(task_->name);
    return Command{stage.argv, {}, *variables_};
  };
  client_.add_job(demand_of(*task_, &stage, history));
  engine::Execution execution = engine::supervise(client_, {command, ran_out_of_memory, scratch_});
  if (execution.output.status != 0)
    throw RunWhole(fmt::format("the stage `{}` failed{}", stage.label, first_error_of(execution.output)));
  learn(history, *task_, execution);
  ignoring_disk_errors([&] { save_history(*task_, &stage, history); });
  cost_ = {cost_.time + execution.time, std::max(cost_.peak, execution.usage.peak),
           cost_.restarts + execution.restarts, client_.problem(), client_.budget()};
  return std::move(execution.output);
}

SlimText StageWorker::cut(const SlimPass& slim, const Stage& preprocessor, std::string_view text,
                          slim::Target target) {
  client_.add_job(demand_of(*task_, &preprocessor, load_history(*task_, &preprocessor)));
  client_.wait_for_turn();
  SlimText result = slim.run(text, target);
  release_free_memory();
  client_.finish_job();
  return result;
}

// The key for any list of architectures, and then the key for this list.
Strings StageWorker::keys_of(const Stage& stage, const std::vector<FileMeaning>& inputs) const {
  Strings keys;
  for (const bool is_loose : {true, false}) {
    Strings parts{"stage-v2", request_->tools, engine::digest_of_list(stage.key_words)};
    for (const FileMeaning& input : inputs)
      parts.push_back(is_loose && !input.loose_digest.empty() ? input.loose_digest : input.digest);
    keys.push_back(engine::digest_of_list(parts));
  }
  return keys;
}

std::optional<StageResult> StageWorker::find(const Stage& stage, const Strings& keys) const {
  std::optional<StageResult> found;
  for (const std::string& key : keys)
    if (!found) ignoring_disk_errors([&] { found = find_stage_result(*request_->store, key); });
  if (found && found->contents.size() != stage.outputs.size()) found.reset();
  return found;
}

bool StageWorker::is_cached(const Stage& stage, const std::vector<FileMeaning>& inputs) const {
  return request_->store != nullptr && find(stage, keys_of(stage, inputs));
}

// Waits while another compile of this machine is at the same stage.
std::optional<StageResult> StageWorker::find_or_wait(const Stage& stage, const Strings& keys) {
  const std::string in_flight =
      engine::digest_of_list({request_->store->path_of("in flight").string(), keys[0]});
  for (bool is_first = false;; is_first = client_.wait_for_key(in_flight))
    if (std::optional<StageResult> found = find(stage, keys); found || is_first) return found;
}

StageResult StageWorker::run(const Stage& stage, const std::string& places) {
  const Captured output = execute(stage);
  client_.finish_job();
  StageResult result{{}, output.out, output.err, places, request_->folders};
  const bool cuts = request_->cutting != Cutting::nothing;
  if (cuts) check_slim_messages(output.out + output.err);
  for (const std::string& file : stage.outputs) {
    if (!is_file(file)) throw RunWhole(fmt::format("the stage `{}` did not write {}", stage.label, file));
    result.contents.push_back(read_file(file, largest_stage_output));
    if (stage.kind == Stage::Kind::device && contains(result.contents.back(), slim::hollow_mark))
      throw RunWhole("device code calls a host function");
    if (!cuts || task_->invocation.embeds_types) continue;
    if (stage.kind == Stage::Kind::split) {
      result.contents.back() = with_marked_stubs(result.contents.back());
      write_file(file, result.contents.back());
    }
    if (stage.kind == Stage::Kind::host && contains(result.contents.back(), lost_kernel))
      throw RunWhole("host code launches a kernel that the slim compile left out");
  }
  return result;
}

StageWorker::Outcome StageWorker::run_or_reuse(const Stage& stage, const std::vector<FileMeaning>& inputs) {
  client_.finish_job();
  const bool uses_cache = request_->store != nullptr && stage.kind != Stage::Kind::pack;
  const Strings keys = keys_of(stage, inputs);
  if (std::optional<StageResult> found = uses_cache ? find_or_wait(stage, keys) : std::nullopt) {
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) write_file(stage.outputs[i], found->contents[i]);
    return {std::move(*found), keys[1], true};
  }
  StageResult result = run(stage, inputs.empty() ? "" : inputs.front().places);
  const bool is_tied = keys[0] != keys[1] && std::ranges::any_of(result.contents, slim::names_architectures);
  if (uses_cache)
    ignoring_disk_errors([&] { store_stage_result(*request_->store, keys[is_tied ? 1 : 0], result); });
  return {std::move(result), keys[1], false};
}

}  // namespace gpuwheel::compile
