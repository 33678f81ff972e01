// uv makes every Python environment and installs every Python package.
#pragma once

#include "base/error.h"
#include "platform/process.h"

namespace gpuwheel {

// GPUWHEEL_UV, else beside gpuwheel, else on PATH, else where uv's installer puts it, else the one that
// gpuwheel has downloaded.
std::optional<Path> find_uv();

// Runs outside any project and active environment. Downloads uv when there is none; where that is
// forbidden, throws with the line that installs uv.
Command uv_command(const Strings& arguments);

// Gives every later uv_command() these variables, and removes those whose value is empty. As with pip, the
// indexes of a requirements file thus serve the requirements of builds too. Call it before any thread starts.
void set_uv_variables(const Variables& settings);

// For a uv that failed and said `output`. A lost network gets its own hint and id in place of `hint`.
Error uv_failure(const std::string& subject, std::string_view output, std::string hint = {});

constexpr std::string_view how_to_get_uv =
    "run `pipx install uv` or `pip install uv`, or set GPUWHEEL_UV to its path";

}  // namespace gpuwheel
