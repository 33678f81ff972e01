#include "store/github_api.h"

#include <algorithm>
#include <thread>

#include "base/url.h"
#include "io/report.h"
#include "io/web.h"
#include "platform/variables.h"

namespace gpuwheel::store {
namespace {

std::string github_words(const Reply& reply) {
  std::string words = fmt::format("GitHub answered {}", reply.status);
  try {
    const Value json = parse_json(reply.body, "GitHub's reply");
    if (json["message"].is_string()) words += ": " + json["message"].text();
    for (const Value& detail : json["errors"].items())
      words += fmt::format(" ({})", detail[detail["message"].is_string() ? "message" : "code"].text());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a proxy's error page is not JSON
  }
  return printable(words);
}

void wait_out_limit(std::chrono::seconds wait, const Reply& reply, int waits) {
  // The hourly limit ends within the hour, but a job should not idle for most of one.
  if (wait > std::chrono::minutes(15) || waits == 5)
    throw Error(
        "GitHub's rate limit is used up", github_words(reply),
        fmt::format("run the command again in {}; what is already there is kept", format_duration(wait)));
  report::step(fmt::format("Waiting {} for GitHub's rate limit", format_duration(wait)));
  for (const auto end = std::chrono::steady_clock::now() + wait; std::chrono::steady_clock::now() < end;) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// The token stays with the host that it was meant for.
void follow_redirect(HttpRequest& request, const Reply& reply) {
  const Url here = Url::parse(request.url);
  const Url next = Url::parse(resolve_url(request.url, reply.header("location")));
  if (next.origin() != here.origin()) {
    if (request.method != "GET" || (here.scheme == "https" && next.scheme != "https"))
      throw Error(fmt::format("cannot follow GitHub's redirect to {}", printable(next.origin())),
                  "files and the token go only to the host that was asked");
    request.headers.erase("authorization");
  }
  request.url = next.origin() + next.path + next.query;
}

}  // namespace

Value json_of(const Reply& reply) {
  return parse_json(reply.body, "GitHub's reply");
}

std::string asset_sha256(const Value& asset) {
  std::string_view digest = asset["digest"].text();
  return std::string(consume(digest, "sha256:") ? digest : "");
}

std::optional<std::chrono::seconds> rate_limit_wait(const Reply& reply, std::int64_t now) {
  if (reply.status != 403 && reply.status != 429) return std::nullopt;
  const auto seconds = [](std::int64_t count) {
    return std::chrono::seconds(std::clamp<std::int64_t>(count, 1, 86'400));
  };
  if (const auto after = parse_integer(reply.header("retry-after"))) return seconds(*after);
  const auto reset = parse_integer(reply.header("x-ratelimit-reset"));
  if (reset && reply.header("x-ratelimit-remaining") == "0") return seconds(std::max(*reset, now) - now + 1);
  return contains(reply.body, "rate limit") ? std::optional(seconds(60)) : std::nullopt;
}

GitHubApi::GitHubApi(std::string repository, StoreOptions options)
    : repository_(std::move(repository)),
      options_(std::move(options)),
      base_(trim(variable("GITHUB_API_URL"))),
      token_(trim(variable("GITHUB_TOKEN"))) {
  if (token_.empty()) token_ = trim(variable("GH_TOKEN"));
  if (base_.empty()) base_ = "https://api.github.com";
  while (base_.ends_with('/')) base_.pop_back();
}

HttpRequest GitHubApi::request(std::string method, std::string_view path) const {
  HttpRequest request{
      .method = std::move(method),
      .url = fmt::format("{}/repos/{}{}", base_, repository_, path),
      .headers = {{"accept", "application/vnd.github+json"}, {"x-github-api-version", "2022-11-28"}},
      .idle_timeout = options_.idle_timeout};
  if (has_token()) request.headers["authorization"] = "Bearer " + token_;
  return request;
}

Reply GitHubApi::send(HttpRequest request, const ReadSink& sink) {
  for (int waits = 0, hops = 0;;) {
    Reply reply = send_once(request, sink);
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    if (const auto wait = rate_limit_wait(reply, now.time_since_epoch().count()))
      wait_out_limit(*wait, reply, waits++);
    else if (reply.status / 100 == 3 && !reply.header("location").empty() && hops++ < 5)
      follow_redirect(request, reply);
    else if (is_transient_status(reply.status))
      throw as_transient(Error(fmt::format("cannot reach {}", without_secrets(request.url)),
                               github_words(reply), "run the command again; what is already there is kept"));
    else
      return reply;
  }
}

Reply GitHubApi::call(const HttpRequest& request, const ReadSink& sink) const {
  return with_retries(options_.tries, [&](int /*attempt*/) { return send(request, sink); });
}

Reply GitHubApi::call(std::string method, std::string_view path, const Value& body) const {
  HttpRequest with_body = request(std::move(method), path);
  with_body.headers["content-type"] = "application/json";
  set_body(with_body, to_compact_json(body));
  return call(with_body);
}

// Pages are asked for by number, so that no address from a reply gets the token.
GitHubApi::Listing GitHubApi::list(std::string_view path) const {
  Listing listing;
  for (int number = 1; number <= 1000; ++number) {
    const Reply reply = call(request("GET", fmt::format("{}?per_page=100&page={}", path, number)));
    if (reply.status == 422 && number > 1) {
      listing.complete = false;
      return listing;
    }
    require_success(reply, "read the releases");
    const Value page = json_of(reply);
    append(listing.items, page.items());
    if (page.items().empty() || !contains(reply.header("link"), "rel=\"next\"")) return listing;
  }
  throw Error(fmt::format("cannot read the releases of {}", repository_), "the listing has no end");
}

void GitHubApi::require_success(const Reply& reply, std::string_view action) const {
  if (reply.ok()) return;
  const std::string subject = fmt::format("cannot {} of {}", action, repository_);
  const std::string cause = github_words(reply);
  if (contains(lower(cause), "immutable")) throw Error(subject, cause, immutable_release_hint);
  if (reply.status != 401 && reply.status != 403 && reply.status != 404) throw Error(subject, cause);
  throw Error(subject, cause,
              "check the repository's name, and that GITHUB_TOKEN is valid and has `contents: write` there")
      .with_id(access_denied);
}

}  // namespace gpuwheel::store
