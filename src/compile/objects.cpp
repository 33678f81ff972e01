#include "compile/objects.h"

#include "base/error.h"
#include "binary/elf_file.h"

namespace gpuwheel::compile {
namespace {

std::vector<binary::Section> sections_of(std::string_view object) {
  MemorySource source(object);
  try {
    if (object.starts_with("\177ELF")) return binary::ElfFile(source).named_sections();
    return binary::read_coff(source).sections;
  } catch (const Error&) {
    return {{"the whole file", 0, object.size()}};
  }
}

std::string_view bytes_of(std::string_view object, const binary::Section& section) {
  return object.substr(std::min<std::uint64_t>(section.offset, object.size()), section.size);
}

// nvcc writes hashes of paths, and process ids, as `_` and eight hexadecimal digits.
std::string without_ids(std::string_view bytes) {
  std::string masked(bytes);
  for (std::size_t at = 0; (at = masked.find('_', at)) != std::string::npos; ++at)
    if (std::min(masked.find_first_not_of("0123456789abcdef", at + 1), masked.size()) >= at + 9)
      masked.replace(at + 1, 8, 8, '0');
  return masked;
}

}  // namespace

std::string first_difference(std::string_view one, std::string_view other, bool has_ids) {
  const auto content = [has_ids](std::string_view bytes) {
    return has_ids ? without_ids(bytes) : std::string(bytes);
  };
  const auto these = sections_of(one);
  const auto those = sections_of(other);
  if (these.size() != those.size()) return "the number of sections";
  for (std::size_t i = 0; i < these.size(); ++i) {
    // cl notes the object's own path, and a checksum of that note. Zeroed data has no bytes in the file.
    if (includes({".debug$S", ".chks64"}, these[i].name)) continue;
    const bool zeroed = contains(these[i].name, "bss");
    if (these[i].size != those[i].size ||
        (!zeroed && content(bytes_of(one, these[i])) != content(bytes_of(other, those[i]))))
      return these[i].name;
  }
  return {};
}

std::string respell_folders(std::string_view text, Strings from, Strings to) {
  // nvcc.exe writes a folder with forward slashes, however it was given.
  const std::size_t count = std::min(from.size(), to.size());
  for (Strings* folders : {&from, &to}) {
    folders->resize(count);
    for (std::size_t i = 0; i < count; ++i) folders->push_back(replace_all((*folders)[i], "\\", "/"));
  }
  std::string result;
  while (!text.empty()) {
    std::size_t best = from.size();
    for (std::size_t i = 0; i < from.size(); ++i)
      if (from[i].size() > 1 && text.starts_with(from[i]) &&
          text.substr(from[i].size(), 1).find_first_of("/\\") == 0 &&
          (best == from.size() || from[i].size() > from[best].size()))
        best = i;
    result += best < from.size() ? to[best] : text.substr(0, 1);
    text.remove_prefix(best < from.size() ? from[best].size() : 1);
  }
  return result;
}

std::string empty_object(Os os) {
  constexpr std::size_t coff_header_size = 20;
  std::string coff_header = "\x64\x86";  // IMAGE_FILE_MACHINE_AMD64
  coff_header.resize(coff_header_size);
  // GNU ld reads an empty file as a linker script that says nothing.
  return os == Os::windows ? coff_header : "";
}

}  // namespace gpuwheel::compile
