#include "compile/slim_audit.h"

#include <algorithm>
#include <map>
#include <set>

#include "binary/elf_file.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

// nvcc counts these through the whole file.
std::string without_counter(const std::string& word) {
  for (const std::string_view start : {"$L__BB", "$L__tmp", "$L__func_", "$L__info_string", "$str",
                                       "__unnamed_", "__local_depot", "prototype_", "$L_brx_"}) {
    if (!word.starts_with(start)) continue;
    const std::size_t end = std::min(word.find_first_not_of("$0123456789", start.size()), word.size());
    return std::string(start) + word.substr(end);
  }
  return word;
}

Strings words_of_ptx(std::string_view line) {
  return split(line.substr(0, line.find("//")), " \t,;[]()+=");
}

// Each function as one text, in which a variable stands with its definition.
std::multiset<std::string> functions_in_ptx(const Path& file) {
  std::map<std::string, std::string> variables;
  std::multiset<std::string> functions;
  std::string function;
  for (const std::string& line : split_lines(read_file(file, gib))) {
    Strings words = words_of_ptx(line);
    if (words.empty() || matches_any(words[0], ".loc .file")) continue;
    const bool begins = !line.starts_with('\t') && (includes(words, ".entry") || includes(words, ".func"));
    if (function.empty() && !begins) {
      const auto name = std::ranges::find_if(
          words, [](const std::string& word) { return !word.starts_with('.') && !all_digits(word); });
      if (name == words.end()) continue;
      const std::string counted_name = std::exchange(*name, without_counter(*name));
      variables[counted_name] = join(words, " ");
      // The host may use such a variable, although no function does.
      if (!contains(counted_name, "_INTERNAL_") && counted_name == *name &&
          !matches_any(counted_name, "_Z*thrust* _Z*cuda3std*"))
        functions.insert(variables[counted_name]);
      continue;
    }
    for (const std::string& word : words)
      function.append(variables.contains(word) ? variables[word] : without_counter(word)) += ' ';
    if (trim(line) == ";" && !contains(function, "{")) function.clear();
    if (line.starts_with('}')) functions.insert(std::exchange(function, {}));
  }
  return functions;
}

struct Symbols {
  std::set<std::string> defined;  // for others, and not only as a copy of an inline function
  std::set<std::string> needed;
  std::uint64_t initialisers = 0;  // the size of the list of functions that run at loading
};

Symbols symbols_of(std::string_view object) {
  MemorySource source(object);
  Symbols symbols;
  std::vector<binary::Section> sections;
  if (object.starts_with("\177ELF")) {
    binary::ElfFile file(source);
    sections = file.named_sections();
    file.read_symbols(binary::ElfSection::symbols, [&](const binary::ElfSymbol& symbol) {
      if (symbol.is_local()) return;
      if (!symbol.is_defined()) symbols.needed.emplace(symbol.name);
      if (symbol.is_defined() && symbol.is_function() && !symbol.is_weak())
        symbols.defined.emplace(symbol.name);
    });
  } else {
    const binary::Linkage linkage = binary::read_coff(source);
    sections = linkage.sections;
    for (const binary::Import& import : linkage.imports) symbols.needed.insert(import.name);
  }
  for (const binary::Section& section : sections)
    if (matches_any(section.name, ".init_array* .CRT$XC*")) symbols.initialisers += section.size;
  return symbols;
}

}  // namespace

std::string difference_in_device_code(const Path& slim_folder, const Path& whole_folder) {
  for (const Path& file : list_folder(whole_folder)) {
    if (file.extension() != ".ptx") continue;
    const std::multiset<std::string> slim = functions_in_ptx(slim_folder / file.filename());
    const std::multiset<std::string> whole = functions_in_ptx(file);
    Strings different;
    std::ranges::set_symmetric_difference(slim, whole, std::back_inserter(different));
    if (!different.empty())
      return fmt::format("{}, at `{}`", file.filename(), different.front().substr(0, 160));
  }
  return {};
}

std::string difference_in_symbols(std::string_view slim_object, std::string_view whole_object) {
  const Symbols slim = symbols_of(slim_object);
  const Symbols whole = symbols_of(whole_object);
  for (const std::string& name : whole.defined)
    if (!slim.defined.contains(name)) return "the symbol " + name;
  for (const std::string& name : slim.needed)
    if (!whole.needed.contains(name)) return "the need for " + name;
  return slim.initialisers == whole.initialisers ? "" : "the code that runs at loading";
}

}  // namespace gpuwheel::compile
