// GitHub's REST API for one repository: the token, paging, rate limits and redirects.
#pragma once

#include "base/value.h"
#include "store/exchange.h"

namespace gpuwheel::store {

constexpr const char* immutable_release_hint =
    "publish under a new tag, and all files in one run; for several runs, create the release as a draft "
    "first, and publish it after the last";

class GitHubApi {
 public:
  // The address is GITHUB_API_URL, and the token GITHUB_TOKEN or GH_TOKEN.
  GitHubApi(std::string repository, StoreOptions options);

  bool has_token() const { return !token_.empty(); }
  // `path` is below the repository, as `/releases`.
  HttpRequest request(std::string method, std::string_view path) const;
  // One try, which waits out rate limits. A transient status throws an error marked by as_transient().
  static Reply send(HttpRequest request, const ReadSink& sink = {});
  // With retries.
  Reply call(const HttpRequest& request, const ReadSink& sink = {}) const;
  // With retries, and `body` as JSON.
  Reply call(std::string method, std::string_view path, const Value& body) const;
  struct Listing {
    std::vector<Value> items;
    bool complete = true;  // GitHub lists only the newest 1000 releases
  };
  // The items of every page that GitHub serves.
  Listing list(std::string_view path) const;
  // Throws, with GitHub's own words, unless the reply is a success.
  void require_success(const Reply& reply, std::string_view action) const;

 private:
  std::string repository_;
  StoreOptions options_;
  std::string base_;
  std::string token_;
};

Value json_of(const Reply& reply);
// In hexadecimal; empty for an old asset, which has no digest.
std::string asset_sha256(const Value& asset);
// How long a reply says to wait; nothing when it is not about a rate limit.
std::optional<std::chrono::seconds> rate_limit_wait(const Reply& reply, std::int64_t now);

}  // namespace gpuwheel::store
