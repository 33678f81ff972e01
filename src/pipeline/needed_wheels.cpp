#include "pipeline/needed_wheels.h"

#include <algorithm>
#include <set>

#include "platform/system.h"

namespace gpuwheel::pipeline {

NeededWheels::NeededWheels(const std::vector<plan::ProjectPlan>& projects, const plan::Options& options)
    : options_(&options) {
  std::set<std::string> needed;
  for (const plan::ProjectPlan& project : projects) needed.insert(project.needs.begin(), project.needs.end());
  for (const plan::ProjectPlan& project : projects)
    if (needed.contains(project.name)) projects_[project.name] = &project;
}

void NeededWheels::add(const CellResult& finished) {
  if (!projects_.contains(finished.cell.project)) return;
  const std::scoped_lock lock(mutex_);
  wheels_[{finished.cell.project, finished.cell.id()}] = finished.artifact;
}

std::optional<Path> NeededWheels::wheel_of(const plan::ProjectPlan& needed, const std::string& id) {
  if (needed.failure) return Path();
  const std::scoped_lock lock(mutex_);
  if (const auto known = wheels_.find({needed.name, id}); known != wheels_.end()) return known->second;
  const auto published = std::ranges::find(needed.published, id,
                                           [](const plan::PublishedCell& other) { return other.cell.id(); });
  if (published == needed.published.end()) return std::nullopt;
  if (!downloads_) downloads_.emplace(gpuwheel_home() / "tmp");
  const Path wheel = plan::fetch_published(*published, *options_, downloads_->path());
  return wheels_[{needed.name, id}] = wheel;
}

std::vector<Path> NeededWheels::of(const plan::ProjectPlan& project, const Cell& cell) {
  std::vector<Path> wheels;
  for (const std::string& name : project.needs) {
    const auto needed = projects_.find(name);
    const std::optional<Path> wheel =
        needed == projects_.end() ? std::nullopt : wheel_of(*needed->second, cell.id());
    if (wheel && wheel->empty())
      throw Error(fmt::format("{} needs the wheel of {} to build", project.name, name),
                  fmt::format("this run made none for {}", cell.id()),
                  fmt::format("build {} first; the next run skips all that is up to date", name))
          .with_id("dependency-failed");
    if (wheel) wheels.push_back(*wheel);
  }
  return wheels;
}

}  // namespace gpuwheel::pipeline
