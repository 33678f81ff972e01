// METADATA and WHEEL: fields as in an e-mail, then an optional body.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::wheel {

// What is not edited keeps its bytes. Field names ignore case.
class Metadata {
 public:
  explicit Metadata(std::string_view text);

  Strings values(std::string_view name) const;
  // The first value; empty when there is none.
  std::string value(std::string_view name) const;
  // Puts one field in the place of the fields of that name whose value `replaces` accepts, or after the
  // others.
  void set(std::string_view name, std::string_view value,
           const std::function<bool(std::string_view value)>& replaces = {});
  std::string to_string() const;

 private:
  Strings fields_;  // each with its continuation lines and line end
  std::string body_;
  std::string line_end_;
};

// Each Requires-Dist, on one line.
Strings requirements_of(const Metadata& metadata);
// `torch` of `Torch[opt] >= 2.1 ; python_version > "3"`, in normal form, even if the rest is not valid.
std::string required_project(std::string_view requirement);
// `>=2.1,<2.5` of the requirements on torch that hold everywhere, without a marker. Empty when there are
// none.
std::string torch_specifiers(const Metadata& metadata);

}  // namespace gpuwheel::wheel
