#include "source/snapshot.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "io/digest.h"
#include "platform/hash.h"
#include "platform/system.h"
#include "source/git.h"

namespace gpuwheel::source {
namespace {

constexpr int most_attempts = 4;

std::string digest_of(const Listing& listing) {
  Hasher hasher;
  hasher.update(listing.commit + listing.description);
  for (const Item& item : listing.items) {
    hasher.update(fmt::format("\n{}\n", item.name.generic_string()));
    if (item.kind == Item::Kind::link) hasher.update("link to " + item.origin.generic_string());
    if (item.kind == Item::Kind::file)
      hasher.update(sha256_file(item.origin) + (is_executable(item.origin) ? " executable" : ""));
  }
  return to_hex(hasher.finish());
}

void copy_item(const Item& item, const Path& to) {
  create_folder(item.kind == Item::Kind::empty_folder ? to : to.parent_path());
  if (item.kind == Item::Kind::link) std::filesystem::create_symlink(item.origin, to);
  if (item.kind != Item::Kind::file) return;
  copy_whole_file(item.origin, to);
  // nvcc's line tables hold this time, and make goes by it.
  std::error_code ignored;
  auto time = std::filesystem::last_write_time(item.origin, ignored);
  // Back to 1981, because a zip file holds no time before 1980.
  const std::chrono::nanoseconds since_1970(status_of(item.origin).modified);
  if (item.prebuilt) time -= duration_cast<decltype(time)::duration>(since_1970 - std::chrono::years(11));
  std::filesystem::last_write_time(to, time, ignored);
}

void copy_folder(const Path& from, const Path& to) {
  create_folder(to);
  for (const Path& entry : list_folder(from))
    (is_folder(entry) ? copy_folder : copy_whole_file)(entry, to / entry.filename());
}

// Names something that differs between two listings of one project; empty when nothing does.
std::string first_change(Listing before, Listing after) {
  if (before.commit != after.commit || before.description != after.description) return "git's HEAD";
  for (Listing* listing : {&before, &after})
    std::erase_if(listing->items,
                  [](const Item& item) { return !item.stamp && item.kind != Item::Kind::link; });
  const auto [old, now] = std::ranges::mismatch(before.items, after.items);
  if (old != before.items.end()) return fmt::format("`{}`", old->name);
  return now == after.items.end() ? "" : fmt::format("`{}`", now->name);
}

}  // namespace

Snapshot take_snapshot(const Source& source, const Surroundings& surroundings) {
  Snapshot snapshot{list_project(source, surroundings)};
  snapshot.digest = digest_of(snapshot);
  return snapshot;
}

Snapshot take_frozen_snapshot(const Source& source, const Surroundings& surroundings) {
  for (int attempt = 1;; ++attempt) {
    const Listing listing = list_project(source, surroundings);
    Snapshot snapshot{listing, "", std::make_shared<TemporaryFolder>(gpuwheel_home() / "runs")};
    std::exception_ptr fault;
    try {
      copy_snapshot({listing}, snapshot.frozen->path());
    } catch (const Error&) {
      // A file that was deleted meanwhile is a reason to start again.
      fault = std::current_exception();
    }
    const std::string change = first_change(listing, list_project(source, surroundings));
    if (change.empty() && !fault) {
      snapshot.root = snapshot.frozen->path();
      for (Item& item : snapshot.items)
        if (item.kind == Item::Kind::file) item.origin = snapshot.root / item.name;
      snapshot.digest = digest_of(snapshot);
      return snapshot;
    }
    if (attempt == most_attempts && change.empty()) std::rethrow_exception(fault);
    if (attempt == most_attempts)
      throw Error(fmt::format("`{}` keeps changing while it is copied", listing.root), change + " changed",
                  "wait for the program that writes there, or let git ignore its files");
    std::this_thread::sleep_for(std::chrono::milliseconds(200 * attempt));
  }
}

Path copy_snapshot(const Snapshot& snapshot, const Path& destination) {
  for (const Repository& repository : snapshot.repositories) {
    const Path from = snapshot.root / repository.name;
    const Path to = destination / repository.name;
    if (snapshot.frozen) {
      copy_folder(from / ".git", to / ".git");
      continue;
    }
    share_repository(from, to);
    // Otherwise `git describe --dirty` would see a change that the user did not make.
    for (const std::string& link : repository.replaced_links)
      git(to, {"update-index", "--assume-unchanged", "--", link});
  }
  for (const Item& item : snapshot.items) copy_item(item, destination / item.name);
  return snapshot.project.empty() ? destination : destination / snapshot.project;
}

}  // namespace gpuwheel::source
