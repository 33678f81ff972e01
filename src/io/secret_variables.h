// Which environment variables a project's code may see, and which values may be printed. The names are in
// data/variables.toml, and docs/security.md has the rules.
#pragma once

#include "base/finding.h"
#include "platform/variables.h"

namespace gpuwheel {

// By its name, by a password or a signature in a URL, or by a value that looks generated.
bool is_credential(std::string_view name, std::string_view value);

// The value, if its meaning is known and it is no credential; otherwise `***`.
std::string mask_variable(std::string_view name, std::string_view value);

struct PassedVariables {
  Variables variables;
  Strings withheld;  // the credentials that may be missed: named by `scripts`, or a URL that a tool reads
};

// The variables of `all` that tools are known to read, and the switches that `scripts` name, but no
// credential.
PassedVariables pass_variables(const Variables& all, std::string_view scripts);
// Tells the user how to pass a withheld variable all the same.
Finding withheld_note(const std::string& name);

}  // namespace gpuwheel
