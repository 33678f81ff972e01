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

// The parser's callbacks for msgpack_strings(). One that returns false stops the parser.
class StringListFinder : public Json::json_sax_t {
 public:
  explicit StringListFinder(std::string_view key) : wanted_key_(key) {}

  std::optional<Strings> result() const { return is_whole_ ? std::optional(strings_) : std::nullopt; }

  bool key(std::string& name) override {
    is_wanted_ = depth_ == 1 && name == wanted_key_;
    return true;
  }
  bool string(std::string& text) override {
    if (is_wanted_) strings_.push_back(text);
    return !is_wanted_ || depth_ == 2;
  }
  bool start_array(std::size_t /*size*/) override { return ++depth_ <= (is_wanted_ ? 2 : deepest_json); }
  bool end_array() override {
    --depth_;
    is_whole_ = is_wanted_;
    return !is_whole_;
  }
  bool start_object(std::size_t /*size*/) override { return !is_wanted_ && ++depth_ <= deepest_json; }
  bool end_object() override { return --depth_ > 0; }
  bool null() override { return !is_wanted_; }
  bool boolean(bool /*value*/) override { return !is_wanted_; }
  bool number_integer(std::int64_t /*value*/) override { return !is_wanted_; }
  bool number_unsigned(std::uint64_t /*value*/) override { return !is_wanted_; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return !is_wanted_; }
  bool binary(Json::binary_t& /*value*/) override { return !is_wanted_; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  std::string_view wanted_key_;
  Strings strings_;
  int depth_ = 0;
  bool is_wanted_ = false;  // the parser is in the value of the wanted key
  bool is_whole_ = false;
};

}  // namespace

std::optional<Strings> msgpack_strings(std::string_view bytes, std::string_view key) {
  StringListFinder finder(key);
  Json::sax_parse(bytes, &finder, Json::input_format_t::msgpack);
  return finder.result();
}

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
