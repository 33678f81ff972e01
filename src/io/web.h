// Reading from the web: redirects, retries and resumable downloads.
#pragma once

#include <string>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/http.h"

namespace gpuwheel {

struct Page {
  HttpResponse response;
  std::string url;  // after redirects
  std::string body;
};

// Follows redirects, and sends `authorization` and the URL's own password to the first host only.
// Tries again after a cut connection, a 429 or a 5xx. Other statuses are the caller's to judge.
Page fetch_page(const std::string& url, const HttpHeaders& headers = {}, std::uint64_t limit = 256 * mib);

// While one lives, the requests of its thread get one try, give up after `silence`, and must all be over
// within `total`. For a server that is only one of several, and that nobody should wait for.
class Impatience {
 public:
  Impatience(std::chrono::seconds silence, std::chrono::seconds total);
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();
};

// One request, with redirects as for fetch_page(). `sink` gets the body, and may throw to stop it.
Page fetch_stream(const std::string& url, const HttpHeaders& headers, const HttpSink& sink);

// Waits before try number `attempt` + 1, longer each time. Ctrl-C ends the wait.
void back_off(int attempt);
// Whether the same request may succeed later.
bool is_transient_status(int status);
// Marks an error as one that with_retries() tries again.
Error as_transient(const Error& error);

// Calls `attempt` with 1, 2, ... until it returns, with a longer wait after each `network_failure`.
template <typename Attempt>
auto with_retries(int tries, const Attempt& attempt) {
  for (int number = 1;; ++number) {
    try {
      return attempt(number);
    } catch (const Error& error) {
      if (error.id() != network_failure || number >= tries) throw;
    }
    back_off(number);
  }
}

struct Download {
  std::string url;
  Path destination;
  std::string sha256{};  // in hexadecimal; empty when not known
  HttpHeaders headers{};
  std::function<void(std::uint64_t done, std::uint64_t total)> progress{};  // total is 0 when not known
};

// Does nothing when the destination already has that hash. With a hash, a later call resumes
// `<destination>.part`. The destination appears only when it is whole and right.
void download(const Download& request);

}  // namespace gpuwheel
