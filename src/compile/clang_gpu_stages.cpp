// Reads the stages of hipcc, and of Clang for a GPU, from `-###`. Clang compiles the source once for each GPU
// and once for the host, and each of those runs becomes a preprocessor and a compiler.
#include <algorithm>

#include "base/lists.h"
#include "compile/stages.h"
#include "compile/words.h"
#include "platform/process.h"

namespace gpuwheel::compile {
namespace {

std::vector<Strings> clang_jobs(const Invocation& invocation, const Path& folder) {
  Command command{invocation.plain, {}, invocation.variables};
  append(command.argv, invocation.path_map.options);
  command.argv.emplace_back("-###");
  for (const char* name : temporary_folder_variables) command.variables->set(name, folder.string());
  const Captured answer = capture(command);
  std::vector<Strings> jobs;
  for (const std::string& line : split_lines(answer.err)) {
    if (line.starts_with(" \"")) jobs.push_back(split_words(line, Os::linux));
    if (contains(line, "error:")) throw RunWhole("the compiler refuses its command");
  }
  if (answer.status != 0 || jobs.empty()) throw RunWhole("the compiler does not show its steps");
  return jobs;
}

// `words` end in `-o OUTPUT -x LANGUAGE SOURCE`.
void add_compiler_run(StagePlan& plan, const Invocation& invocation, Strings words, const Path& folder) {
  const std::size_t count = words.size();
  const auto action = std::ranges::find_if(
      words, [](const std::string& word) { return matches_any(word, "-emit-obj -emit-llvm-bc -S"); });
  if (action == words.end() || count < 7 || words[count - 5] != "-o" || words[count - 3] != "-x")
    throw RunWhole("Clang has a step that is not understood");
  const bool is_for_device = includes(words, "-fcuda-is-device");
  const auto cpu = std::ranges::find(words, "-target-cpu");
  const std::string target = is_for_device && cpu != words.end() ? " " + cpu[1] : "";
  const std::string text = (folder / fmt::format("{}.ii", plan.stages.size())).generic_string();

  Strings preprocessor = words;
  preprocessor[static_cast<std::size_t>(action - words.begin())] = "-E";
  preprocessor[count - 4] = "-";
  plan.stages.push_back({Stage::Kind::preprocess, "preprocessor" + target, preprocessor, {}, {text}});

  words[count - 2] += "-cpp-output";
  words[count - 1] = text;
  words = without_preprocessor_options(words, false);
  for (std::string& word : words)
    if (word.starts_with("-cuid=")) word = "-cuid=" + unit_id(invocation);
  Stage stage{is_for_device ? Stage::Kind::device : Stage::Kind::host, "compiler" + target, words};
  for (const std::string& word : words)
    if (word != invocation.object && !includes(invocation.path_map.options, word) &&
        !matches_any(word, "-f*-compilation-dir=* -f*-prefix-map=*"))
      stage.key_words.push_back(word);
  if (!is_for_device) stage.outputs = {invocation.object};
  plan.stages.push_back(std::move(stage));
}

}  // namespace

StagePlan plan_clang_gpu_stages(const Invocation& invocation, const Path& folder) {
  StagePlan plan{invocation.variables, {}};
  for (const Strings& words : clang_jobs(invocation, folder)) {
    if (includes(words, "-cc1") && words.back() == invocation.source)
      add_compiler_run(plan, invocation, words, folder);
    else
      plan.stages.push_back({Stage::Kind::pack, Path(words[0]).stem().string(), words, {}, {}, words});
    connect_last_stage(plan, folder);
  }
  // With -fgpu-rdc a bundler writes the object.
  if (plan.stages.back().kind != Stage::Kind::host) throw RunWhole("Clang's last step is not understood");
  return plan;
}

}  // namespace gpuwheel::compile
