#include "steps/commands.h"

#include "base/error.h"

namespace gpuwheel::steps {

void run_before_commands(const plan::Settings& settings, const CommandMaker& make, Runner& runner) {
  for (const Strings& argv : settings.before)
    runner.run(fmt::format("running {}", display_command(argv)), make(argv), "a `before` command failed");
}

void run_test_command(const plan::Settings& settings, const TestPlaces& places, const CommandMaker& make,
                      Runner& runner) {
  Strings argv = settings.test;
  for (std::string& word : argv) {
    word = replace_all(word, "{project}", places.project.string());
    if (!places.unpacked.empty()) word = replace_all(word, "{unpacked}", places.unpacked.string());
  }
  try {
    runner.run("running the test", make(argv), "the test failed");
  } catch (const Error& error) {
    runner.report(error.with_id("test-failed").finding());
  }
}

}  // namespace gpuwheel::steps
