#include "pipeline/run.h"

#include "io/digest.h"

namespace gpuwheel::pipeline {

const steps::Project& ProjectFiles::frozen() {
  if (seen_.source.fetched || seen_.snapshot.frozen) return seen_;
  const std::scoped_lock lock(mutex_);
  if (!frozen_) frozen_ = steps::frozen(seen_);
  if (frozen_->snapshot.digest != seen_.snapshot.digest)
    throw Error("the project changed after this run began", "", "run it again");
  return *frozen_;
}

void FinishedWheels::add(const std::string& fingerprint, const steps::Record& record) {
  const std::scoped_lock lock(mutex_);
  records_[fingerprint] = record;
}

std::optional<steps::Record> FinishedWheels::find(const std::string& fingerprint) const {
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(fingerprint);
  return found == records_.end() ? std::nullopt : std::optional(found->second);
}

CellPaths::CellPaths(const source::Source& source, const Cell& cell) {
  // Short, because the compilers of Windows cannot open a path of more than 260 characters. The two lengths
  // differ, so that a cell's key is never a project's.
  const std::string origin = source.request.empty() ? source.folder.string() : source.request;
  const std::string key = sha256_hex(fmt::format("{}\n{}", origin, cell.id())).substr(0, 8);
  const std::string shared_key =
      sha256_hex(fmt::format("{}\n{}", source.name, cell.backend.to_string())).substr(0, 7);
  const Path home = gpuwheel_home();
  lock = home / "locks" / key;
  record = home / "builds" / (key + ".json");
  digests = home / "builds" / (key + ".digests");
  log = home / "logs" / fmt::format("{}-{:.6}", source.name, sha256_hex(source.folder.string())) /
        (cell.id() + ".log");
  own_work = home / "w" / key;
  shared_work = home / "w" / shared_key;
  check = home / "w" / ("check-" + key);
}

}  // namespace gpuwheel::pipeline
