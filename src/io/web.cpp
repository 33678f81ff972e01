#include "io/web.h"

#include <random>
#include <thread>

#include "base/base64.h"
#include "base/error.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/lock.h"
#include "platform/files.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

constexpr int most_tries = 4;

struct TimeLimit {
  std::chrono::seconds silence;
  std::chrono::steady_clock::time_point end;
};

std::optional<TimeLimit>& thread_time_limit() {
  thread_local std::optional<TimeLimit> limit;
  return limit;
}

bool is_redirect(const HttpResponse& response) {
  return response.status / 100 == 3 && !response.header("location").empty();
}

Error bad_status(const std::string& url, int status) {
  const Error error(fmt::format("cannot download {}", without_secrets(url)),
                    fmt::format("the server answered {}", status));
  return is_transient_status(status) ? as_transient(error) : error;
}

// Returns the last response, whatever its status; `sink` gets only the body of that response.
Page web_get(const std::string& url, HttpHeaders headers, const HttpSink& sink) {
  Page page{.url = url};
  for (int hops = 0; hops < 10; ++hops) {
    const Url here = Url::parse(page.url);
    HttpRequest request{.url = here.scheme.empty() ? page.url : here.origin() + here.path + here.query,
                        .headers = headers};
    if (!here.user.empty())
      request.headers["authorization"] =
          "Basic " + to_base64(percent_decode(here.user) + (contains(here.user, ":") ? "" : ":"));
    const std::optional<TimeLimit>& limit = thread_time_limit();
    if (limit) request.idle_timeout = limit->silence;
    page.response = http_exchange(request, [&](const HttpResponse& response, std::string_view bytes) {
      if (limit && std::chrono::steady_clock::now() > limit->end)
        throw as_transient(Error(fmt::format("cannot read {}", without_secrets(url)), "it is too slow"));
      if (!is_redirect(response)) sink(response, bytes);
    });
    if (!is_redirect(page.response)) return page;
    page.url = resolve_url(page.url, page.response.header("location"));
    const Url next = Url::parse(page.url);
    if (next.origin() != here.origin()) headers.erase("authorization");
    if (here.scheme == "https" && next.scheme != "https")
      throw Error(fmt::format("cannot download {}", without_secrets(url)),
                  "it redirects to an unencrypted address");
  }
  throw Error(fmt::format("cannot download {}", without_secrets(url)), "it redirects without end");
}

// Appends what is missing to `part`, or starts it again when the server cannot resume.
void continue_download(const Download& request, const Path& part) {
  std::uint64_t done = status_of(part).size;
  HttpHeaders headers = request.headers;
  if (done > 0) headers["range"] = fmt::format("bytes={}-", done);
  std::optional<File> file;
  std::uint64_t total = 0;
  const Page page = web_get(request.url, headers, [&](const HttpResponse& response, std::string_view bytes) {
    if (!response.ok()) return;
    if (!file) {
      if (response.status != 206) done = 0;
      file.emplace(part, done > 0 ? File::Mode::append : File::Mode::create);
      if (const auto length = parse_integer(response.header("content-length"))) total = done + *length;
    }
    file->write(bytes);
    done += bytes.size();
    if (request.progress) request.progress(done, total);
  });
  // 416: nothing lies beyond what is here already.
  if (page.response.status == 416 && done > 0) return;
  if (!page.response.ok()) throw bad_status(request.url, page.response.status);
  if (!file) file.emplace(part, File::Mode::create);
}

// False when the connection was cut after so much had come that the count of tries should start again.
bool try_download(const Download& request, const Path& part) {
  // Without a hash, nothing would show that two parts came from different files.
  if (request.sha256.empty()) remove_tree(part);
  const std::uint64_t before = status_of(part).size;
  try {
    continue_download(request, part);
    return true;
  } catch (const Error& error) {
    const bool has_advanced = !request.sha256.empty() && status_of(part).size > before + mib;
    if (error.id() != network_failure || !has_advanced) throw;
    return false;
  }
}

void download_with_retries(const Download& request, const Path& part) {
  while (!with_retries(most_tries, [&](int /*attempt*/) { return try_download(request, part); })) back_off(1);
}

}  // namespace

Impatience::Impatience(std::chrono::seconds silence, std::chrono::seconds total) {
  thread_time_limit() = TimeLimit{silence, std::chrono::steady_clock::now() + total};
}

Impatience::~Impatience() {
  thread_time_limit().reset();
}

Page fetch_stream(const std::string& url, const HttpHeaders& headers, const HttpSink& sink) {
  return web_get(url, headers, sink);
}

void back_off(int attempt) {
  // The jitter keeps jobs that failed together from trying again together.
  const auto ticks = static_cast<unsigned>(5 << std::min(attempt, 8));
  for (unsigned left = ticks + std::random_device{}() % ticks; left > 0; --left) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

Error as_transient(const Error& error) {
  return error.with_id(network_failure);
}

bool is_transient_status(int status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

Page fetch_page(const std::string& url, const HttpHeaders& headers, std::uint64_t limit) {
  const int tries = thread_time_limit() ? 1 : most_tries;
  return with_retries(tries, [&](int attempt) {
    std::string body;
    Page page = web_get(url, headers, [&](const HttpResponse& /*response*/, std::string_view bytes) {
      if (body.append(bytes).size() > limit)
        throw Error(
            fmt::format("{} is larger than the limit of {}", without_secrets(url), format_size(limit)));
    });
    if (is_transient_status(page.response.status) && attempt < tries)
      throw bad_status(url, page.response.status);
    page.body = std::move(body);
    return page;
  });
}

void download(const Download& request) {
  const std::string expected = lower(request.sha256);
  // The lock lies apart, because the destination may be a folder of the user's.
  const std::string lock_name =
      sha256_hex(std::filesystem::absolute(request.destination).string()).substr(0, 16);
  const FileLock lock(gpuwheel_home() / "locks" / lock_name, request.destination.filename().string());
  if (is_file(request.destination) && !expected.empty() && sha256_file(request.destination) == expected)
    return;
  create_folder(request.destination.parent_path());
  const Path part = request.destination.string() + ".part";
  for (bool resumed = is_file(part);; resumed = false) {
    download_with_retries(request, part);
    const std::string actual = expected.empty() ? "" : sha256_file(part);
    if (actual == expected) break;
    remove_tree(part);
    if (!resumed)
      throw Error(fmt::format("the download of {} is damaged", without_secrets(request.url)),
                  fmt::format("its SHA-256 is {}, and should be {}", actual, expected),
                  "try again, or use another mirror");
  }
  replace_file(part, request.destination);
}

}  // namespace gpuwheel
