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

// What stands at the top level of a PTX file.
struct PtxItem {
  Strings words;
  bool has_body = false;  // false for a variable, and for a function that is only declared
};

// Braces are counted, because inline assembly may put a closing brace at the start of a line.
std::vector<PtxItem> items_in_ptx(const Path& file) {
  std::vector<PtxItem> items;
  PtxItem item;
  std::ptrdiff_t depth = 0;
  for (const std::string& whole_line : split_lines(read_file(file, gib))) {
    const std::string line(trim(whole_line.substr(0, whole_line.find("//"))));
    const Strings words = split(line, " \t,;[](){}+=");
    if (!words.empty() && matches_any(words[0], ".loc .file .version .target .address_size")) continue;
    append(item.words, words);
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
    item.has_body = line.ends_with('}');
    if (depth == 0 && (item.has_body || (line.ends_with(';') && !line.starts_with(".pragma"))))
      items.push_back(std::exchange(item, {}));
  }
  items.push_back({item.words, true});  // so that no text goes uncompared
  return items;
}

// Each function as one text, in which a variable stands with its definition.
std::multiset<std::string> functions_in_ptx(const Path& file) {
  std::map<std::string, std::string> variables;
  const auto text_of = [&](const Strings& words) {
    std::string text;
    for (const std::string& word : words)
      text.append(variables.contains(word) ? variables[word] : without_counter(word)) += ' ';
    return text;
  };
  std::multiset<std::string> functions;
  for (const auto& [words, has_body] : items_in_ptx(file)) {
    if (words.empty() || words[0] == ".section") continue;  // debug information
    if (has_body) functions.insert(text_of(words));
    if (has_body || includes(words, ".entry") || includes(words, ".func")) continue;
    const auto name = std::ranges::find_if(
        words, [](const std::string& word) { return !word.starts_with('.') && !all_digits(word); });
    if (name == words.end()) continue;
    variables.insert_or_assign(*name, text_of(words));
    // The host may use such a variable, although no function does.
    if (*name == without_counter(*name) && !matches_any(*name, "*_INTERNAL_* _Z*thrust* _Z*cuda3std*"))
      functions.insert(variables[*name]);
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
