// The small line-based template language of data/ci/, which its first lines explain.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuwheel::workflow {

// A missing value is empty, and an empty one is false. Values are inserted as they are, and never read again.
using TemplateValues = std::map<std::string, std::string, std::less<>>;

std::string render(std::string_view text, const TemplateValues& values);

}  // namespace gpuwheel::workflow
