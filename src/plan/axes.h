// The axes of the matrix, and patterns over them.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "model/cell.h"

namespace gpuwheel::plan {

enum class Axis { os, cpu, python, torch, backend, config };
inline constexpr std::array<Axis, 6> all_axes{Axis::os,    Axis::cpu,     Axis::python,
                                              Axis::torch, Axis::backend, Axis::config};

std::string_view to_string(Axis axis);

// Values in their one spelling, by axis. An axis that was not given has no entry.
using Axes = std::map<Axis, Strings>;

// `CU128` as `cu128`, `cp312` as `3.12`, torch `2.7` as `2.7.1`. Throws a usage error that names the
// nearest valid value. A version newer than the table passes.
std::string read_value(Axis axis, std::string_view text);
// Splits a list such as `3.11, 3.12`, reads each value, and adds those that are new. `>=3.11` stands for
// each version from there on that the table has.
void add_values(Axis axis, std::string_view text, Strings& values);
// Such as `2.12`. A cell gets its newest release.
bool is_torch_series(std::string_view value);

std::string value_of(const Cell& cell, Axis axis);
void set_value(Cell& cell, Axis axis, const std::string& value);

// Like read_value(), but also a glob, a torch series, a CUDA major version, `cuda` or `rocm`.
std::string read_pattern(Axis axis, std::string_view text);
// `rocm6.2` also matches rocm6.2.4.
bool value_matches(Axis axis, std::string_view pattern, const Cell& cell);

// A pattern of --only is for a cell's id or, if it has a slash, for `PROJECT/ID`.
bool matches_only(std::string_view glob, const Cell& cell);

// An entry of `exclude`, or an override's `when`: on every axis that it names, one pattern must match.
struct Selector {
  Axes patterns;
  std::string where;

  bool matches(const Cell& cell) const;
};

}  // namespace gpuwheel::plan
