#include "index/facts.h"

#include "base/error.h"
#include "base/value.h"

namespace gpuwheel::index {
namespace {

constexpr int facts_format = 1;
constexpr std::size_t hash_digits = 16;

}  // namespace

FileFacts FileFacts::parse(std::string_view text) {
  try {
    const Value json = parse_json(text, "a file's facts");
    return {json["metadata_sha256"].text(), json["device_code"].strings(), json["built_from"].strings()};
  } catch (const Error&) {
    return {};
  }
}

std::string FileFacts::to_string() const {
  return to_json(Value::table({{"format", facts_format},
                               {"metadata_sha256", metadata_sha256},
                               {"device_code", device_code},
                               {"built_from", built_from}}));
}

std::string facts_key(const std::string& key, std::string_view sha256) {
  return fmt::format("{}.{}.json", key, sha256.substr(0, hash_digits));
}

std::string subject_of_facts(std::string_view key) {
  if (!consume_suffix(key, ".json") || key.size() <= hash_digits) return {};
  const std::size_t dot = key.size() - hash_digits - 1;
  const bool hashed = key[dot] == '.' && key.find_last_not_of("0123456789abcdef") == dot;
  return std::string(hashed ? key.substr(0, dot) : "");
}

}  // namespace gpuwheel::index
