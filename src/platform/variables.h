// Environment variables. Names ignore case on Windows.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "platform/system.h"

namespace gpuwheel {

class Variables {
 public:
  // `os` decides the rules for names and lists, so Windows decisions can be tested anywhere.
  explicit Variables(Os os = host_os()) : os_(os) {}
  // The variables of this process.
  static Variables inherited();

  Os os() const { return os_; }
  std::optional<std::string> find(std::string_view name) const;
  // Empty when unset.
  std::string get(std::string_view name) const { return find(name).value_or(""); }
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);

  // For lists of folders such as PATH.
  std::vector<Path> folders(std::string_view name) const;
  void prepend_folder(std::string_view name, const Path& folder);
  // For lists of flags such as NVCC_APPEND_FLAGS.
  void append_word(std::string_view name, std::string_view word);

  // Name and value, sorted by name.
  std::vector<std::pair<std::string, std::string>> entries() const;

 private:
  std::string key(std::string_view name) const;
  std::string_view separator() const { return os_ == Os::windows ? ";" : ":"; }

  Os os_;
  std::map<std::string, std::pair<std::string, std::string>> entries_;
};

// One variable of this process; empty when unset.
std::string variable(std::string_view name);

// Where programs put their temporary files.
inline constexpr std::array temporary_folder_variables{"TMPDIR", "TEMP", "TMP"};

// Whether a script of any language may read the variable `name`.
bool mentions_variable(std::string_view script, const std::string& name);

// Looks along the PATH of `variables`, never in the working folder.
std::optional<Path> find_program(std::string_view name, const Variables& variables);

}  // namespace gpuwheel
