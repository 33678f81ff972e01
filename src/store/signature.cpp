#include "store/signature.h"

#include "base/url.h"
#include "io/digest.h"
#include "platform/hash.h"

namespace gpuwheel::store {
namespace {

std::string compact_time(Clock::time_point time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const auto second = std::chrono::floor<std::chrono::seconds>(time - day).count();
  return fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), second / 3600,
                     second / 60 % 60, second % 60);
}

// HTTP libraries leave a default port out of the header.
std::string host_header(const Url& url) {
  return url.port() == (url.scheme == "https" ? 443 : 80) ? url.host_name() : url.host;
}

}  // namespace

std::string hmac_sha256(std::string key, std::string_view message) {
  constexpr std::size_t block = 64;
  if (key.size() > block) key = Hasher().update(key).finish();
  key.resize(block, '\0');
  const auto hash_with = [&](char pad, std::string_view text) {
    std::string padded = key;
    for (char& c : padded) c = static_cast<char>(c ^ pad);
    return Hasher().update(padded).update(text).finish();
  };
  return hash_with(0x5c, hash_with(0x36, message));
}

std::string encode_query(const Query& query) {
  Strings pairs;
  for (const auto& [name, value] : query) pairs.push_back(percent_encode(name) + "=" + percent_encode(value));
  return join(pairs, "&");
}

void sign(HttpRequest& request, std::string_view body_sha256, const Keys& keys, const SigningScope& scope) {
  const std::string time = compact_time(scope.time);
  request.headers["x-amz-date"] = time;
  if (!keys.token.empty()) request.headers["x-amz-security-token"] = keys.token;

  const Url url = Url::parse(request.url);
  HttpHeaders covered = request.headers;
  covered["host"] = host_header(url);
  std::string lines;
  Strings names;
  for (const auto& [name, value] : covered) {
    lines += fmt::format("{}:{}\n", name, join(split(value, " \t"), " "));
    names.push_back(name);
  }
  const std::string canonical = join({request.method, url.path, url.query.empty() ? "" : url.query.substr(1),
                                      lines, join(names, ";"), std::string(body_sha256)},
                                     "\n");

  const Strings steps{time.substr(0, 8), scope.region, scope.service, "aws4_request"};
  std::string key = "AWS4" + keys.secret;
  for (const std::string& step : steps) key = hmac_sha256(key, step);
  const std::string text = join({"AWS4-HMAC-SHA256", time, join(steps, "/"), sha256_hex(canonical)}, "\n");
  request.headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                  join(steps, "/"), join(names, ";"), to_hex(hmac_sha256(key, text)));
}

std::optional<Clock::time_point> parse_utc_time(std::string_view text) {
  using namespace std::chrono;
  std::vector<int> parts;
  for (const std::string& piece : split(text.substr(0, 19), "-T:"))
    if (all_digits(piece) && piece.size() <= 4) parts.push_back(std::stoi(piece));
  if (parts.size() != 6 || !text.ends_with('Z')) return std::nullopt;
  const year_month_day date = year(parts[0]) / parts[1] / parts[2];
  // The clock's own range ends in 2262.
  if (!date.ok() || parts[0] < 1970 || parts[0] > 2200) return std::nullopt;
  return sys_days(date) + hours(parts[3]) + minutes(parts[4]) + seconds(parts[5]);
}

}  // namespace gpuwheel::store
