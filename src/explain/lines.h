// A log's bytes as numbered lines, in constant memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace gpuwheel::explain {

// Fills the start of the buffer, and returns 0 at the end.
using ReadBytes = std::function<std::size_t(std::span<char>)>;

struct Line {
  std::uint64_t number = 0;  // from 1
  std::string_view text;     // without colour codes; UTF-8, or a legacy code page
};

// A longer line comes in overlapping pieces under one number, as do the states of a progress bar.
constexpr std::size_t longest_line = 4096;

// Calls `use` with one block of lines after another. Throws a usage error for a file that is not text.
void read_lines(const ReadBytes& read, const std::function<void(std::span<const Line>)>& use);

}  // namespace gpuwheel::explain
