#include "base/value.h"

#include <algorithm>
#include <array>

namespace gpuwheel {

Value::Value() = default;
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

Value::Value(Kind kind, std::string text) : kind_(kind), text_(std::move(text)) {}
Value::Value(bool flag) : Value(Kind::boolean, flag ? "true" : "false") {}
Value::Value(double number) : Value(Kind::real, fmt::format("{}", number)) {}
Value::Value(const char* text) : Value(Kind::string, text) {}
Value::Value(std::string text) : Value(Kind::string, std::move(text)) {}
Value::Value(std::string_view text) : Value(Kind::string, std::string(text)) {}
Value::Value(const Path& path) : Value(Kind::string, path.string()) {}
Value::Value(const Strings& texts) : kind_(Kind::array), items_(texts.begin(), texts.end()) {}

Value Value::array() {
  return {Kind::array, ""};
}
Value Value::table() {
  return {Kind::table, ""};
}

Value Value::table(std::initializer_list<Member> members) {
  Value value = table();
  value.members_ = members;
  return value;
}

std::string_view Value::kind_name() const {
  constexpr std::array<std::string_view, 7> names{"nothing",  "true or false", "a number", "a number",
                                                  "a string", "a list",        "a table"};
  return names[static_cast<std::size_t>(kind_)];
}

const Value& Value::operator[](std::string_view key) const {
  static const Value missing;
  const auto member = std::ranges::find(members_, key, &Member::key);
  return member == members_.end() ? missing : member->value;
}

bool Value::boolean(bool fallback) const {
  return kind_ == Kind::boolean ? text_ == "true" : fallback;
}

std::int64_t Value::integer(std::int64_t fallback) const {
  return parse_integer(text_).value_or(fallback);
}

double Value::real() const {
  return std::strtod(text_.c_str(), nullptr);
}

Strings Value::strings() const {
  if (!is_null() && !is_array() && !is_table()) return {text_};
  Strings texts;
  for (const Value& item : items_) texts.push_back(item.text_);
  return texts;
}

Value& Value::set(std::string_view key, Value value) {
  kind_ = Kind::table;
  const auto member = std::ranges::find(members_, key, &Member::key);
  if (member == members_.end())
    members_.push_back({std::string(key), std::move(value)});
  else
    member->value = std::move(value);
  return *this;
}

Value& Value::push(Value value) {
  kind_ = Kind::array;
  items_.push_back(std::move(value));
  return *this;
}

void Value::merge(const Value& newer) {
  if (newer.line_ != 0) line_ = newer.line_;
  for (const auto& [key, value] : newer.members_) {
    const auto member = std::ranges::find(members_, key, &Member::key);
    if (member != members_.end() && member->value.is_table() && value.is_table())
      member->value.merge(value);
    else
      set(key, value);
  }
}

}  // namespace gpuwheel
