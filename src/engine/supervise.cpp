#include "engine/supervise.h"

#include "platform/stamp.h"

namespace gpuwheel::engine {
namespace {

// File times come from a clock that advances in steps of at most this length.
constexpr std::chrono::milliseconds file_clock_step(16);

// Nothing when the coordinator stopped the job.
std::optional<Execution> try_once(Client& client, const Command& command, unsigned threads) {
  Execution execution{.threads = threads, .began = wall_clock()};
  // A file that changes after the command has started must get a later time than `began`.
  std::this_thread::sleep_for(file_clock_step);
  const auto started = std::chrono::steady_clock::now();
  auto sampled = started;
  Child child(command, Output::separate);
  for (;;) {
    const auto interval = std::chrono::ceil<std::chrono::milliseconds>(client.sampling_interval());
    const std::optional<int> status = child.poll(interval, [&](Stream stream, std::string_view bytes) {
      (stream == Stream::out ? execution.output.out : execution.output.err) += bytes;
    });
    check_interrupt();
    const auto now = std::chrono::steady_clock::now();
    if (status) {
      execution.output.status = *status;
      execution.usage = client.usage();
      execution.time = now - started;
      return execution;
    }
    if (now - sampled < interval / 2) continue;
    sampled = now;
    if (!client.report(child.memory())) return std::nullopt;
  }
}

}  // namespace

Execution supervise(Client& client, const Supervised& work) {
  bool retried_alone = false;
  for (int restarts = 0;; ++restarts) {
    const unsigned threads = client.wait_for_turn().threads;
    remove_quietly(work.scratch);
    create_folder(work.scratch);
    Command command = work.command(threads);
    command.low_priority = true;
    if (!command.variables) command.variables = Variables::inherited();
    for (const char* name : temporary_folder_variables) command.variables->set(name, work.scratch.string());
    std::optional<Execution> execution = try_once(client, command, threads);
    if (execution && (retried_alone || !work.ran_out_of_memory(execution->output))) {
      execution->restarts = restarts;
      return *execution;
    }
    retried_alone = retried_alone || execution.has_value();
    client.requeue(execution.has_value());
  }
}

}  // namespace gpuwheel::engine
