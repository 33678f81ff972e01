#include "workflow/history.h"

#include <algorithm>

#include "base/error.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "workflow/matrix.h"

namespace gpuwheel::workflow {
namespace {

constexpr int history_format = 1;
// Keeps the numbers of a damaged file from overflowing a sum or a date.
constexpr std::int64_t most_seconds = 100'000'000'000;
constexpr std::int64_t most_attempts = 1'000'000;

std::int64_t bounded(const Value& number, std::int64_t most) {
  return std::clamp<std::int64_t>(number.integer(), 0, most);
}

// The cells of one project in one job.
struct GroupResult {
  std::string system;
  Seconds time{};
  bool has_failed = false;
  bool ran_out_of_time = false;
};

// Cells run side by side, so their own times overlap. Each project gets its share of the job's time.
std::map<std::string, GroupResult> groups_of(const Value& result) {
  std::map<std::string, GroupResult> groups;
  double sum = 0;
  for (const Value& cell : result["cells"].items()) {
    const std::string& status = cell["status"].text();
    if (!includes({"built", "failed", "partial"}, status)) continue;
    GroupResult& group = groups[cell["project"].text()];
    group.system = cell["id"].text().substr(0, cell["id"].text().find('-'));
    group.time += Seconds(cell["seconds"].real());
    group.has_failed |= status == "failed";
    group.ran_out_of_time |= status == "partial";
    sum += cell["seconds"].real();
  }
  if (const double wall = result["seconds"].real(); wall > 0 && sum > 0)
    for (auto& [project, group] : groups) group.time *= wall / sum;
  return groups;
}

}  // namespace

Seconds first_estimate() {
  return std::chrono::minutes(ci_data()["farm"]["first-estimate-minutes"].integer());
}

Time Attempts::next_try() const {
  if (count < 2) return last;
  constexpr std::chrono::hours second_wait{6};
  constexpr std::chrono::hours longest_wait{7 * 24};
  return last + std::min(second_wait * (1 << std::min(count - 2, 8)), longest_wait);
}

History History::load(const Path& file) {
  Value json;
  try {
    json = read_json(file);
  } catch (const Error&) {
    return {};
  }
  History history;
  if (json["format"].integer() != history_format) return history;
  for (const Value& entry : json["times"].items())
    history.times[entry["key"].text()] = std::chrono::seconds(bounded(entry["seconds"], most_seconds));
  for (const Value& entry : json["attempts"].items())
    history.attempts[entry["key"].text()] = {static_cast<int>(bounded(entry["count"], most_attempts)),
                                             Time(std::chrono::seconds(bounded(entry["last"], most_seconds))),
                                             entry["release"].text(), entry["job"].text()};
  return history;
}

void History::save(const Path& file) const {
  Value time_list = Value::array();
  for (const auto& [key, time] : times)
    time_list.push(
        Value::table({{"key", key}, {"seconds", std::chrono::ceil<std::chrono::seconds>(time).count()}}));
  Value attempt_list = Value::array();
  for (const auto& [key, tried] : attempts)
    attempt_list.push(Value::table({{"key", key},
                                    {"count", tried.count},
                                    {"last", tried.last.time_since_epoch().count()},
                                    {"release", tried.release},
                                    {"job", tried.job}}));
  write_file(
      file,
      to_json(Value::table({{"format", history_format}, {"times", time_list}, {"attempts", attempt_list}})));
}

Seconds History::estimate(const std::string& project, std::string_view system, Seconds unknown) const {
  auto known = times.find(fmt::format("{}/{}", project, system));
  if (known == times.end()) known = times.lower_bound(project + "/");
  return known != times.end() && known->first.starts_with(project + "/") ? known->second : unknown;
}

void History::learn(const std::map<std::string, Value>& results) {
  std::map<std::string, Seconds> measured;
  for (const auto& [job, result] : results) {
    for (const auto& [project, group] : groups_of(result)) {
      // A build that failed may have ended at its first file.
      if (group.has_failed) continue;
      // A group that was cut off needs more than it got, and gets more room in each run until it fits.
      const Seconds least =
          group.ran_out_of_time ? 2 * estimate(project, group.system, first_estimate()) : Seconds();
      Seconds& longest = measured[project + "/" + group.system];
      longest = std::max({longest, group.time, least});
      // An unfinished group goes on from its cache in the next run, without a wait.
      for (auto& [key, tried] : attempts)
        if (group.ran_out_of_time && tried.job == job && key.starts_with(project + "/")) tried.count = 0;
    }
  }
  for (const auto& [key, time] : measured) times[key] = time;
}

}  // namespace gpuwheel::workflow
