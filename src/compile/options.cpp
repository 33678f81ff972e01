#include "compile/options.h"

#include "base/bytes.h"
#include "base/error.h"
#include "platform/hash.h"

namespace gpuwheel::compile {
namespace {

constexpr std::int64_t most_shards = 4096;
constexpr std::int64_t most_jobs = 4096;

}  // namespace

Shard Shard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::int64_t number = parse_integer(trim(text.substr(0, slash))).value_or(0);
  const std::int64_t count = parse_integer(trim(text.substr(slash + 1))).value_or(0);
  if (slash == std::string_view::npos || number < 1 || number > count || count > most_shards)
    throw Error::usage(fmt::format("`{}` is not a shard", text), "", "write K/N, from 1/N to N/N");
  return {static_cast<unsigned>(number), static_cast<unsigned>(count)};
}

bool Shard::owns(std::string_view relative_source) const {
  return Bytes(Hasher().update(relative_source).finish()).u32(0) % count == number - 1;
}

Options Options::from(const Variables& variables) {
  Options options;
  if (const std::string text = variables.get("GPUWHEEL_MEMORY"); !text.empty())
    options.memory = parse_budget(text);
  if (const std::string text = variables.get("GPUWHEEL_JOBS"); !text.empty()) options.jobs = parse_jobs(text);
  if (const std::string text = variables.get("GPUWHEEL_SHARD"); !text.empty())
    options.shard = Shard::parse(text);
  options.cache = !is_switched_on(variables, "GPUWHEEL_NO_CACHE");
  options.slim = !is_switched_on(variables, variable_names::no_slim);
  options.audit = is_switched_on(variables, "GPUWHEEL_CACHE_AUDIT");
  return options;
}

void Options::export_to(Variables& variables) const {
  // Without a limit of its own, a run takes the budget that the coordinator measures.
  if (memory > 0) variables.set("GPUWHEEL_MEMORY", std::to_string(memory));
  variables.set("GPUWHEEL_JOBS", std::to_string(jobs));
  if (shard) variables.set("GPUWHEEL_SHARD", fmt::format("{}/{}", shard->number, shard->count));
  if (!cache) variables.set("GPUWHEEL_NO_CACHE", "1");
  if (!slim) variables.set(variable_names::no_slim, "1");
  if (audit) variables.set("GPUWHEEL_CACHE_AUDIT", "1");
}

unsigned parse_jobs(std::string_view text) {
  const std::int64_t jobs = parse_integer(trim(text)).value_or(0);
  if (jobs < 1 || jobs > most_jobs)
    throw Error::usage(fmt::format("`{}` is not a number of jobs from 1 to {}", text, most_jobs));
  return static_cast<unsigned>(jobs);
}

std::uint64_t parse_budget(std::string_view text) {
  const std::uint64_t size = parse_size(text);
  if (size < mib)
    throw Error::usage(fmt::format("a memory budget of `{}` is less than 1 MiB", text), "",
                       "give a unit, as in 6GiB");
  return size;
}

std::uint32_t cell_number(const Variables& variables) {
  return static_cast<std::uint32_t>(parse_integer(variables.get(variable_names::cell)).value_or(0));
}

bool is_switched_on(const Variables& variables, std::string_view name) {
  return !includes({"", "0"}, trim(variables.get(name)));
}

}  // namespace gpuwheel::compile
