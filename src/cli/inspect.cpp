#include <memory>

#include "cli/commands.h"
#include "inspect/describe.h"
#include "io/pattern.h"
#include "platform/files.h"

namespace gpuwheel::cli {
namespace {

struct InspectArguments {
  Strings files;
  bool json = false;
};

// A folder's wheels are read one by one.
std::vector<Path> files_to_inspect(const Strings& names) {
  std::vector<Path> files;
  for (const Path& name : expand_patterns(names)) {
    std::vector<Path> wheels = list_folder(name);
    const auto others = std::erase_if(wheels, [](const Path& file) { return file.extension() != ".whl"; });
    if (wheels.empty() || others > 0) files.push_back(name);
    append(files, wheels);
  }
  return files;
}

Outcome run_inspect(const InspectArguments& given) {
  Strings texts;
  Value files = Value::array();
  for (const Path& path : files_to_inspect(given.files)) {
    const inspect::Modules modules = inspect::read_modules(path);
    if (given.json)
      files.push(inspect::to_value(path, modules));
    else
      texts.push_back(inspect::describe(path, modules));
  }
  Outcome outcome{.text = join(texts, "\n")};
  outcome.json.set("files", std::move(files));
  return outcome;
}

}  // namespace

CommandSpec inspect_command() {
  const auto given = std::make_shared<InspectArguments>();
  return {.name = "inspect",
          .summary = "Show what a wheel or binary holds and needs, and the GPUs that it runs on",
          .example = "gpuwheel inspect dist/saxpy-1.0+cu130torch2.11-cp312-cp312-win_amd64.whl",
          .options = {{"FILE", "", "A wheel, a folder, a shared or static library, or an object",
                       &given->files, Need::required}},
          .failure_json = Value::table({{"files", Value::array()}}),
          .run = [given] { return run_inspect(*given); },
          .json = &given->json};
}

}  // namespace gpuwheel::cli
