// AWS signature version 4.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "platform/http.h"

namespace gpuwheel::store {

using Clock = std::chrono::system_clock;
using Query = std::map<std::string, std::string>;

struct Keys {
  std::string id;
  std::string secret;
  std::string token{};  // of temporary keys
};

struct SigningScope {
  std::string region;
  std::string service;
  Clock::time_point time;
};

// Sorted and encoded as a signature needs it, without the `?`. Forms use it too.
std::string encode_query(const Query& query);
// Adds the date, the token and `authorization`. The URL's query must come from encode_query().
void sign(HttpRequest& request, std::string_view body_sha256, const Keys& keys, const SigningScope& scope);

// The raw digest.
std::string hmac_sha256(std::string key, std::string_view message);
// `2015-08-30T12:36:00Z`, with or without fractions of a second.
std::optional<Clock::time_point> parse_utc_time(std::string_view text);

}  // namespace gpuwheel::store
