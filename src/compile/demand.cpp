#include "compile/demand.h"

#include "compile/cache.h"
#include "engine/messages.h"
#include "io/digest.h"

namespace gpuwheel::compile {
namespace {

// For a source of which nothing is known, nor of its siblings.
std::uint64_t guessed_memory(const Invocation& invocation, const Stage* stage) {
  if (stage == nullptr)
    return !invocation.is_for_gpu() && invocation.family != Family::other ? 2 * gib : 4 * gib;
  switch (stage->kind) {
    case Stage::Kind::preprocess:
    case Stage::Kind::pack:
      return 384 * mib;
    case Stage::Kind::device:
      return 3 * gib;
    default:
      return 2 * gib;
  }
}

std::string source_name(const Task& task) {
  const std::string project = task.invocation.variables.get(variable_names::project);
  return project.empty() ? task.name : project + "\n" + task.name;
}

std::string history_name(const Task& task, const Stage* stage) {
  return source_name(task) + (stage != nullptr ? "\n" + stage->label : "");
}

std::string arguments_digest(const Invocation& invocation) {
  return sha256_hex(Path(invocation.argv.front()).filename().string() + join(invocation.flags, "\n"));
}

}  // namespace

engine::History load_history(const Task& task, const Stage* stage) {
  return engine::History::load(cache_folder(), history_name(task, stage));
}

void save_history(const Task& task, const Stage* stage, const engine::History& history) {
  history.save(cache_folder(), history_name(task, stage));
}

engine::Demand demand_of(const Task& task, const Stage* stage, const engine::History& history) {
  const Invocation& invocation = task.invocation;
  const Variables& variables = invocation.variables;
  const auto number_for = [](const std::string& text) {
    return std::hash<std::string>()(text) % engine::id_limit;
  };
  // Siblings are the sources of one kind in one folder of one project, in the same kind of stage.
  const std::string family = fmt::format(
      "{}\n{}\n{}\n{}", variables.get(variable_names::project), Path(source_name(task)).parent_path(),
      Path(invocation.source).extension(), stage != nullptr ? static_cast<int>(stage->kind) : -1);
  return {.family = number_for(invocation.source.empty() ? invocation.argv.front() : family),
          .memory = history.peak > 0 ? history.peak : guessed_memory(invocation, stage),
          .duration = history.time.count(),
          .known = history.peak > 0 && history.arguments == arguments_digest(invocation),
          .steepness = history.steepness,
          .threads = stage != nullptr ? 1 : invocation.threads,
          .run = number_for(variables.get(variable_names::run)),
          .group = cell_number(variables)};
}

void learn(engine::History& history, const Task& task, const engine::Execution& execution) {
  history.arguments = execution.threads == 1 ? arguments_digest(task.invocation) : "";
  history.peak = execution.usage.peak / execution.threads;
  history.time = execution.time;
  history.steepness = execution.usage.steepness;
}

engine::Client client_for(const Task& task, std::function<void()> check) {
  return {engine::coordinator_folder(gpuwheel_home()),
          {task.options.memory, task.options.jobs},
          [&task, check = std::move(check)] {
            check_interrupt();
            if (task.run != nullptr) task.run->check_alive();
            if (check) check();
          }};
}

}  // namespace gpuwheel::compile
