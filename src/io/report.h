// What the user reads. Data goes to standard output, everything else to standard error. Thread-safe.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/finding.h"
#include "base/text.h"

namespace gpuwheel::report {

// Writes `text` to standard output unchanged.
void data(std::string_view text);
// Whether some text for standard output was lost to a full disk.
bool lost_data();

// One line each, to standard error.
void step(std::string_view message);
void note(std::string_view message);
void warning(std::string_view message);
void finding(const Finding& finding);
void error(const Error& error);

// Whether standard error is a terminal outside CI, so that status() shows anything.
bool is_live();
// The calling thread's live line below all other output, which the thread's next call overwrites. Empty text
// removes the line.
void status(std::string_view text);
// Keeps the output of other threads from coming between the calling thread's lines.
[[nodiscard]] std::unique_lock<std::recursive_mutex> keep_together();

// Text for data(): a finding with its hint, and rows in aligned columns.
std::string format_finding(const Finding& finding);
std::string format_table(const std::vector<Strings>& rows);

}  // namespace gpuwheel::report
