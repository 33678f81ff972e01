// One HTTP exchange, with the system's proxies and certificates. io/web.h adds redirects and retries.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/finding_id.h"

namespace gpuwheel {

using HttpHeaders = std::map<std::string, std::string>;  // names in lower case

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // sent as it is: the caller does the percent-encoding
  HttpHeaders headers{};
  std::uint64_t body_size = 0;
  // Fills `buffer` with the body from `offset` on, and returns how much it wrote.
  std::function<std::size_t(std::uint64_t offset, std::span<char> buffer)> body{};
  std::chrono::seconds idle_timeout{120};  // the longest silence
  std::string ca_bundle{};                 // Linux only: a file of trusted roots in place of the usual ones
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
  bool ok() const { return status >= 200 && status < 300; }
};

using HttpSink = std::function<void(const HttpResponse& response, std::string_view bytes)>;

// The ids of what http_exchange throws. Only `network_failure` is worth another try.
constexpr FindingId network_failure = "network-failure";
constexpr FindingId untrusted_certificate = "untrusted-certificate";

// Any status is a response. Each thread keeps its connections open for the next call.
HttpResponse http_exchange(const HttpRequest& request, const HttpSink& sink);

// Takes the status line of a response, or one of its `Name: value` lines.
void read_header_line(HttpResponse& response, std::string_view line);
// Throws unless the URL is http or https and no header holds a line break.
void check_request(const HttpRequest& request);

}  // namespace gpuwheel
