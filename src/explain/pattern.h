// A rule's regular expression. Only pattern.cpp knows the library, PCRE2.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwheel::explain {

// What a log says about its build, by name: `cuda` is `12.1`.
using Facts = std::map<std::string, std::string, std::less<>>;

struct Match {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// Case is ignored, and a space matches any amount of white space, none included: a console may have
// dropped it where it wrapped the line. Not safe from several threads.
class Pattern {
 public:
  // Throws a usage error that names `origin`.
  Pattern(std::string source, std::string_view origin);

  const std::string& source() const { return source_; }
  std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
  // The named groups of the first match at or after `from`.
  Facts captures(std::string_view text, std::size_t from = 0) const;

 private:
  struct Compiled;

  std::string source_;
  std::shared_ptr<Compiled> compiled_;
};

// The form that patterns see: every kind of quote is `"`, and every backslash is `/`.
std::string plain_form(std::string text);

}  // namespace gpuwheel::explain
