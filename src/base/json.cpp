#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/value.h"

namespace gpuwheel {
namespace {

using Json = nlohmann::ordered_json;
constexpr int deepest_json = 200;

Value from_library(const Json& json, int depth) {
  if (depth > deepest_json) throw std::length_error("it is nested too deeply");
  if (json.is_string()) return json.get_ref<const std::string&>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number())
    return {json.is_number_float() ? Value::Kind::real : Value::Kind::integer, json.dump()};
  if (json.is_null()) return {};
  Value value = json.is_array() ? Value::array() : Value::table();
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_array())
      value.push(from_library(*item, depth + 1));
    else
      value.set(item.key(), from_library(*item, depth + 1));
  }
  return value;
}

Json to_library(const Value& value) {
  Json json;
  switch (value.kind()) {
    case Value::Kind::null:
      break;
    case Value::Kind::boolean:
      return value.boolean();
    case Value::Kind::integer:
      return value.integer();
    case Value::Kind::real:
      return value.real();
    case Value::Kind::string:
      return value.text();
    case Value::Kind::array:
      json = Json::array();
      for (const Value& item : value.items()) json.push_back(to_library(item));
      break;
    case Value::Kind::table:
      json = Json::object();
      for (const auto& [key, member] : value.members()) json[key] = to_library(member);
      break;
  }
  return json;
}

std::string dump(const Value& value, int indent) {
  return to_library(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Value parse_json(std::string_view text, std::string_view origin) {
  try {
    return from_library(Json::parse(text), 0);
  } catch (const std::exception& error) {
    throw Error::usage(fmt::format("{} is not valid JSON", origin), printable(error.what()));
  }
}

std::string to_json(const Value& value) {
  return dump(value, 2) + '\n';
}

std::string to_compact_json(const Value& value) {
  return dump(value, -1);
}

}  // namespace gpuwheel
