// The command line. Each command is one file: a struct of what the user gave, options that are bound to the
// struct's fields, and one call into a folder below. A command returns its text and its JSON, and main()
// prints the one that was asked for. Only parser.cpp knows the argument library.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/text.h"
#include "base/value.h"

namespace gpuwheel::cli {

// Where the value of an option goes. A `bool` makes the option a flag, and `Strings` lets it repeat. An
// option that is not given leaves its field as it is, so the field's own value is the default.
using Field = std::variant<bool*, std::string*, std::optional<std::string>*, Path*, Strings*>;

enum class Need { optional, required };

struct Option {
  std::string name;   // `--out`, or `FILE` for a positional argument
  std::string value;  // the placeholder in the help, such as `DIR`; empty for a flag or a positional
  std::string help;
  Field field{};  // a null flag for an option that the parser answers itself
  Need need = Need::optional;

  bool repeats() const { return std::holds_alternative<Strings*>(field); }
};

// What a command found. main() prints `json` under --json, with the schema number, and `text` otherwise.
struct Outcome {
  int status = 0;
  std::string text;
  Value json = Value::table();
};

struct CommandSpec {
  std::string name;
  std::string summary;
  std::string example;  // one or more whole command lines
  std::vector<Option> options;
  // The keys that scripts rely on, with their empty values, for when the command throws.
  // Null for a command that reports nothing, and so has no --json.
  Value failure_json;
  // Called once the fields of the options are filled in. It owns those fields.
  std::function<Outcome()> run;
  // Gets --json, for a command that makes only the form that was asked for.
  bool* json = nullptr;
  // Gets all words after `--`, untouched, for a command that takes another command.
  std::optional<Strings>* after_dashes = nullptr;
  std::vector<CommandSpec> subcommands;
};

}  // namespace gpuwheel::cli
