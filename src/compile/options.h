// What the user asked of the compiles of one run. Launchers get it through environment variables.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "platform/variables.h"

namespace gpuwheel::compile {

// How a run tells its launchers where they belong.
namespace variable_names {
constexpr std::string_view run = "GPUWHEEL_RUN";    // the address of the run's engine::RunServer
constexpr std::string_view cell = "GPUWHEEL_CELL";  // a number, in the order in which the cells began
constexpr std::string_view project = "GPUWHEEL_PROJECT";
constexpr std::string_view source_root = "GPUWHEEL_SOURCE_ROOT";
constexpr std::string_view source_is_copy = "GPUWHEEL_SOURCE_IS_COPY";  // its path will mean nothing later
constexpr std::string_view headers = "GPUWHEEL_HEADERS";                // see header_alias.h
constexpr std::string_view headers_alias = "GPUWHEEL_HEADERS_ALIAS";
constexpr std::string_view no_slim = "GPUWHEEL_NO_SLIM";
constexpr std::string_view required = "GPUWHEEL_COMPILES_REQUIRED";  // see require_compiles()
constexpr std::string_view launched = "GPUWHEEL_LAUNCHED";           // this process runs below a launcher
}  // namespace variable_names

std::uint32_t cell_number(const Variables& variables);

struct Shard {
  unsigned number = 1;  // from 1
  unsigned count = 1;

  // `K/N`. Throws a usage error.
  static Shard parse(std::string_view text);
  bool owns(std::string_view relative_source) const;
};

struct Options {
  std::uint64_t memory = 0;  // 0: most of what is available
  unsigned jobs = 0;         // 0: one for each processor
  bool cache = true;
  bool slim = true;
  bool audit = false;  // compile what could be reused, and compare
  std::optional<Shard> shard{};
  std::optional<Seconds> time_limit{};

  // From GPUWHEEL_MEMORY, GPUWHEEL_JOBS, GPUWHEEL_NO_CACHE, GPUWHEEL_NO_SLIM and GPUWHEEL_CACHE_AUDIT.
  static Options from(const Variables& variables);
  void export_to(Variables& variables) const;
};

// Both throw a usage error.
unsigned parse_jobs(std::string_view text);
std::uint64_t parse_budget(std::string_view text);
// Set, and not to `0`.
bool is_switched_on(const Variables& variables, std::string_view name);

}  // namespace gpuwheel::compile
