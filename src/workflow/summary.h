// What a run shows on GitHub: job summaries, annotations and step outputs.
#pragma once

#include <string>
#include <string_view>

#include "workflow/farm.h"

namespace gpuwheel::workflow {

struct Summary {
  std::string markdown;
  std::string annotations;  // workflow commands, for standard output
};

Summary summarise_jobs(const Matrix& matrix, const Jobs& jobs);
Summary summarise_farm(const std::vector<plan::ProjectPlan>& projects, const FarmRun& run,
                       const Findings& notes);
Summary summarise_notes(const std::string& heading, const Findings& notes);
// From the JSON of `build` or `publish`.
Summary summarise_result(const Value& result);
// Copies the logs of the cells that did not finish.
void collect_logs(const Value& result, const Path& folder);

// Adds the summary to the job's page, and returns what to print: its annotations, or off GitHub its Markdown.
std::string shown(const Summary& summary);
// Appends to the file that a variable such as GITHUB_OUTPUT names. False when it is not set.
bool append_to_runner_file(std::string_view name, std::string_view text);

}  // namespace gpuwheel::workflow
