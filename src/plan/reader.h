// Typed reading of a configuration file. Every refusal names the file, the line and the nearest valid value.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/value.h"

namespace gpuwheel::plan {

class Reader {
 public:
  Reader() = default;
  explicit Reader(Path file) : file_(std::move(file)) {}

  const Path& file() const { return file_; }
  std::string where(const Value& value) const;  // gpuwheel.toml:12
  [[noreturn]] void refuse(const Value& value, const std::string& what, const std::string& hint) const;

  // Puts the place of `value` before a usage error that `read` throws.
  template <typename Read>
  auto located(const Value& value, const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      throw Error::usage(fmt::format("{}: {}", where(value), error.what()), error.cause(), error.hint())
          .with_id(error.id());
    }
  }

  // In each of these `key` names the value in errors, and null reads as empty.
  void expect_table(const Value& value, std::string_view key) const;
  // A list of tables, or one table.
  std::vector<Value> tables(const Value& value, std::string_view key) const;
  // A list of strings and numbers, or one of them.
  std::vector<Value> scalars(const Value& value, std::string_view key) const;
  Strings texts(const Value& value, std::string_view key) const;
  // A string, or a number as it was written.
  std::string text(const Value& value, std::string_view key) const;
  bool flag(const Value& value, std::string_view key) const;
  int number(const Value& value, std::string_view key, int least, int most) const;
  std::string choice(const Value& value, std::string_view key, const Strings& choices) const;
  Strings command(const Value& value, std::string_view key) const;
  // Adds to `into`. With `booleans`, true and false are allowed and become those two words.
  void read_map(const Value& value, std::string_view key, std::map<std::string, std::string>& into,
                const Strings& booleans = {}) const;
  // Relative to the file's folder.
  Path path(const Value& value, std::string_view key) const;

 private:
  [[noreturn]] void wrong_type(const Value& value, std::string_view key, std::string_view wanted,
                               const std::string& example) const;

  Path file_;
};

// One `key = value` of the file.
struct Entry {
  const std::string& key;
  const Value& value;
  const Reader& reader;

  std::string text() const { return reader.text(value, key); }
  Strings texts() const { return reader.texts(value, key); }
  bool flag() const { return reader.flag(value, key); }
  bool is_switch() const { return value.kind() == Value::Kind::boolean; }
  [[noreturn]] void refuse(const std::string& what, const std::string& hint) const {
    reader.refuse(value, what, hint);
  }
};

// A key that a table may have, and what it sets.
template <typename Target>
struct Key {
  std::string_view table;
  std::string_view name;
  void (*apply)(const Entry& entry, Target& to);
};

std::string did_you_mean(std::string_view value);

}  // namespace gpuwheel::plan
