#include "compile/header_alias.h"

#include <algorithm>

#include "compile/options.h"
#include "io/lock.h"

namespace gpuwheel::compile {
namespace {

bool make_alias(const Path& headers, const Path& alias) {
  try {
    const FileLock lock(alias.string() + ".lock", "");
    if (is_folder(alias)) return true;
    const Path staged = alias.string() + ".new";
    remove_tree(staged);
    link_folder(headers, staged);
    replace_file(staged, alias);
    return true;
  } catch (const std::runtime_error&) {
    return false;  // the compile goes on with the real folder, and is not reused
  }
}

}  // namespace

void offer_header_alias(Variables& variables, const Path& headers, const Path& alias) {
  // The alias may be put into a word that is quoted for the real path alone.
  if (contains(alias.string(), " ") && !contains(headers.string(), " ")) return;
  variables.set(variable_names::headers, headers.string());
  variables.set(variable_names::headers_alias, alias.string());
}

Strings with_header_alias(Strings argv, const Variables& variables) {
  const std::string headers = variables.get(variable_names::headers);
  const std::string alias = variables.get(variable_names::headers_alias);
  if (headers.empty() || alias.empty()) return argv;
  Strings changed = argv;
  for (std::string& word : changed)
    for (const std::string& spelling : {headers, Path(headers).generic_string()})
      if (const std::size_t at = word.find(spelling); at != std::string::npos)
        if (const std::string rest = word.substr(at + spelling.size());
            (rest.empty() || rest[0] == '/' || rest[0] == '\\') && !contains(rest, ".."))
          word.replace(at, spelling.size(), alias);
  return changed != argv && make_alias(headers, alias) ? changed : argv;
}

}  // namespace gpuwheel::compile
