#include "compile/shared_cache.h"

#include "compile/mailbox.h"
#include "compile/sealed.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

constexpr std::chrono::milliseconds mail_interval(20);

}  // namespace

SharedCache::SharedCache(const store::Destination& destination, bool read_only, Path mailbox)
    : name_(destination.to_string()),
      mailbox_(std::move(mailbox)),
      store_(store::open_store(destination, {.tries = 3, .idle_timeout = std::chrono::seconds(20)})),
      writable_(!read_only) {
  create_folder(mailbox_);
  fetcher_ = std::thread([this] { serve(open_questions, &SharedCache::fetch, readable_, "read"); });
  sender_ = std::thread([this] { serve(open_offers, &SharedCache::send, writable_, "write"); });
}

SharedCache::~SharedCache() {
  closing_ = true;
  fetcher_.join();
  sender_.join();
}

Findings SharedCache::flush() {
  while (!open_offers(mailbox_).empty()) {
    check_interrupt();
    std::this_thread::sleep_for(mail_interval);
  }
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

void SharedCache::serve(std::vector<Path> (*letters)(const Path&), void (SharedCache::*answer)(const Path&),
                        std::atomic<bool>& usable, std::string_view verb) {
  for (; !closing_; std::this_thread::sleep_for(mail_interval))
    for (const Path& letter : letters(mailbox_)) {
      try {
        if (readable_ && usable && !closing_) (this->*answer)(letter);
      } catch (const std::exception& error) {
        usable = false;
        const auto* ours = dynamic_cast<const Error*>(&error);
        const std::scoped_lock lock(mutex_);
        warnings_.push_back({"shared-cache-unreachable", Severity::warning,
                             fmt::format("cannot {} the shared cache {}: {}", verb, name_,
                                         ours != nullptr ? ours->message() : error.what()),
                             ours != nullptr ? ours->hint() : ""});
      }
      remove_quietly(letter);
    }
}

std::optional<std::string> SharedCache::read_remote(const std::string& name) {
  const std::optional<std::string> sealed = store_->read("v1/" + name, 4 * gib);
  return sealed ? unseal(*sealed) : std::nullopt;
}

void SharedCache::fetch(const Path& letter) {
  const std::string name = letter.filename().string();
  if (!is_digest(letter.stem().string())) return;
  std::optional<std::string> content = read_remote(name);
  if (content && letter.extension() == ".index")
    content = merge_index(split(*content, "\n"), local_.entries(letter.stem().string()));
  if (content) write_file(local_.path_of(name), seal(*content));
}

void SharedCache::send(const Path& letter) {
  const Offer what = read_offer(letter);
  if (!is_digest(what.key) || !is_digest(what.entry) || !is_digest(what.object)) return;
  const Strings there = split(read_remote(what.key + ".index").value_or(""), "\n");
  // A new compile is sent in any case, since it may be what mends a damaged or expired object.
  if (includes(there, what.entry) && !what.is_new) return;
  // The index goes last, so that it never names what is not there.
  for (const std::string& name : {what.object + ".object", what.entry + ".entry"}) {
    if (!is_file(local_.path_of(name))) return;
    store_->write("v1/" + name, store::Content::of_bytes(read_file(local_.path_of(name), 4 * gib)), {});
  }
  store_->write("v1/" + what.key + ".index", store::Content::of_bytes(seal(merge_index({what.entry}, there))),
                {});
}

}  // namespace gpuwheel::compile
