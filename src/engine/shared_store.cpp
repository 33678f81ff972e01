#include "engine/shared_store.h"

#include "base/error.h"
#include "engine/checksum.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/system.h"

namespace gpuwheel::engine {

SharedStore::SharedStore(const store::Destination& destination, bool may_write, const Path& local_folder)
    : name_(destination.to_string()),
      local_(local_folder),
      remote_(store::open_store(destination, {.tries = 3, .idle_timeout = std::chrono::seconds(20)})),
      writable_(may_write),
      sender_([this] { send_uploads(); }) {}

SharedStore::~SharedStore() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  sender_.join();
}

void SharedStore::warn(std::string_view verb, const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const std::scoped_lock lock(mutex_);
  warnings_.push_back({"shared-cache-unreachable", Severity::warning,
                       fmt::format("cannot {} the shared cache {}: {}", verb, name_,
                                   ours != nullptr ? ours->message() : error.what()),
                       ours != nullptr ? ours->hint() : ""});
}

std::optional<std::string> SharedStore::read_remote(const std::string& name) {
  const std::optional<std::string> stored = remote_->read("v1/" + name, largest_stored_file);
  return stored ? without_checksum(*stored) : std::nullopt;
}

void SharedStore::fetch(const std::string& name) {
  const std::string digest = name.substr(0, digest_length);
  if (!is_digest(digest) || !includes({".index", ".entry", ".object"}, name.substr(digest_length))) return;
  const std::scoped_lock lock(fetching_);
  try {
    std::optional<std::string> content = readable_ ? read_remote(name) : std::nullopt;
    if (content && name.ends_with(".index"))
      content = merge_index(split(*content, "\n"), local_.entries(digest));
    if (content) write_file(local_.path_of(name), with_checksum(*content));
  } catch (const std::exception& error) {
    readable_ = false;
    warn("read", error);
  }
}

void SharedStore::upload(const Upload& upload) {
  if (!writable_ || !is_digest(upload.key) || !is_digest(upload.entry) || !is_digest(upload.object)) return;
  const std::scoped_lock lock(mutex_);
  uploads_.push_back(upload);
  changed_.notify_all();
}

Findings SharedStore::flush() {
  constexpr std::chrono::milliseconds interrupt_interval(100);
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = sent_ + uploads_.size();
  while (!changed_.wait_for(lock, interrupt_interval, [&] { return sent_ >= wanted; })) check_interrupt();
  return std::exchange(warnings_, {});
}

void SharedStore::send_uploads() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || !uploads_.empty(); });
    if (closing_) return;
    const Upload next = uploads_.front();
    lock.unlock();
    try {
      if (readable_ && writable_) send(next);
    } catch (const std::exception& error) {
      writable_ = false;
      warn("write", error);
    }
    lock.lock();
    uploads_.pop_front();
    ++sent_;
    changed_.notify_all();
  }
}

void SharedStore::send(const Upload& upload) {
  const Strings there = split(read_remote(upload.key + ".index").value_or(""), "\n");
  // A new result is sent in any case, since it may replace a damaged or expired object.
  if (includes(there, upload.entry) && !upload.is_new) return;
  // The index goes last, so that it never names a file that is not there.
  for (const std::string& name : {upload.object + ".object", upload.entry + ".entry"}) {
    if (!is_file(local_.path_of(name))) return;
    remote_->write("v1/" + name,
                   store::Content::of_bytes(read_file(local_.path_of(name), largest_stored_file)), {});
  }
  remote_->write("v1/" + upload.key + ".index",
                 store::Content::of_bytes(with_checksum(merge_index({upload.entry}, there))), {});
}

}  // namespace gpuwheel::engine
