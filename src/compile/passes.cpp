#include "compile/passes.h"

#include <algorithm>

namespace gpuwheel::compile {

std::string name_of_pass(const Strings& argv) {
  Strings macros;
  for (const std::string& word : argv)
    if (word.starts_with("-D") && !word.starts_with("-D__CUDA_ARCH_LIST__=")) macros.push_back(word);
  return engine::digest_of_list(macros);
}

std::string key_of_passes(const Invocation& invocation, const Key& key) {
  Strings flags;
  for (const std::string& flag : invocation.flags)
    if (!matches_any(flag,
                     "-gencode* --generate-code* -arch* --gpu-architecture* -code* --gpu-code* arch=* sm_* "
                     "compute_*"))
      flags.push_back(flag);
  engine::Key blind = key.action;
  blind.kind += " passes";
  blind.fields[std::string(arguments_field)] = engine::digest_of_list(flags);
  return blind.digest();
}

bool names_python_or_all_architectures(std::string_view text) {
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  // pyconfig.h defines the macros that begin with HAVE, SIZEOF and ALIGNOF.
  for (const char* start : {"PY", "_PY", "Py_", "_Py", "IS_PYTHON_", "HAVE_", "SIZEOF_", "ALIGNOF_",
                            "__CUDA_ARCH_LIST__", "NV_TARGET_SM_INTEGER_LIST"})
    for (std::size_t at = 0; (at = text.find(start, at)) != std::string_view::npos; ++at)
      if ((at == 0 || !is_in_word(text[at - 1])) && !text.substr(at).starts_with("PYTORCH")) return true;
  return false;
}

Value to_value(const Passes& passes) {
  Value table = Value::table();
  for (const auto& [name, meaning] : passes)
    table.set(name, Value::table({{"digest", meaning.digest},
                                  {"loose_digest", meaning.loose_digest},
                                  {"places", meaning.places}}));
  return table;
}

Passes passes_from(const Value& value) {
  Passes passes;
  for (const auto& [name, pass] : value.members())
    passes[name] = {pass["digest"].text(), pass["loose_digest"].text(), pass["places"].text()};
  return passes;
}

}  // namespace gpuwheel::compile
