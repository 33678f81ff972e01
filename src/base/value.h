// A JSON or TOML document. The slow headers of both libraries stay behind this one type.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel {

class Value {
 public:
  enum class Kind { null, boolean, integer, real, string, array, table };
  struct Member;

  Value();
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  Value(bool flag);
  Value(double number);
  template <std::integral Number>
  Value(Number number) : Value(Kind::integer, std::to_string(number)) {}
  Value(const char* text);
  Value(std::string text);
  Value(std::string_view text);
  Value(const Path& path);
  Value(const Strings& texts);
  // A scalar with its spelling, so that `3.10` stays distinct from `3.1`.
  Value(Kind kind, std::string text);
  static Value array();
  static Value table();
  static Value table(std::initializer_list<Member> members);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_array() const { return kind_ == Kind::array; }
  bool is_table() const { return kind_ == Kind::table; }
  // "a string", "a list", for messages.
  std::string_view kind_name() const;

  // Reading is lenient: a missing key is null, and null reads as empty, zero or false.
  const Value& operator[](std::string_view key) const;
  const std::string& text() const { return text_; }  // of any scalar, as it was written
  bool boolean(bool fallback = false) const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  double real() const;
  Strings strings() const;  // of an array; a scalar counts as a list of one
  const std::vector<Value>& items() const { return items_; }
  const std::vector<Member>& members() const { return members_; }  // in the order written

  Value& set(std::string_view key, Value value);
  Value& push(Value value);
  // Adds the keys of `newer`, table within table; any other value is replaced whole.
  void merge(const Value& newer);

  // Where a TOML value stood, from 1; 0 when unknown.
  int line() const { return line_; }
  void set_line(int line) { line_ = line; }

 private:
  Kind kind_ = Kind::null;
  int line_ = 0;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Member> members_;
};

struct Value::Member {
  std::string key;
  Value value;
};

// Both throw a usage error that names `origin`.
Value parse_json(std::string_view text, std::string_view origin);
Value parse_toml(std::string_view text, std::string_view origin);

// The list of strings under `key` of a MessagePack map. Reading stops after that list, so the rest of the map
// may be cut off. Nothing when there is no such list.
std::optional<Strings> msgpack_strings(std::string_view bytes, std::string_view key);

// Indented, with a final newline. Invalid UTF-8 is replaced.
std::string to_json(const Value& value);
// On one line. A string comes out quoted in a way that TOML reads too.
std::string to_compact_json(const Value& value);

}  // namespace gpuwheel
