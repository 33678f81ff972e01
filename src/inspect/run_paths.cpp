#include "inspect/run_paths.h"

#include <algorithm>

#include "base/bytes.h"
#include "binary/elf_file.h"
#include "io/text_file.h"

namespace gpuwheel::inspect {
namespace {

std::string portable_run_paths(std::string_view list, std::string_view installed) {
  constexpr std::string_view site = "/site-packages/";
  Strings kept;
  for (std::string path : split(list, ":")) {
    if (const std::size_t at = path.rfind(site);
        is_fixed_run_path(path) && at != std::string::npos && !installed.empty()) {
      std::string relative = "$ORIGIN/";
      for (auto depth = std::ranges::count(installed, '/'); depth > 0; --depth) relative += "../";
      // The new list must fit in the place of the old.
      if (relative.size() <= at + site.size()) path.replace(0, at + site.size(), relative);
    }
    if (!is_fixed_run_path(path) && !includes(kept, path)) kept.push_back(path);
  }
  return join(kept, ":");
}

// A linker stores the name `lib` as the end of `/usr/lib`. Returns how many of the last bytes are so shared.
std::size_t shared_tail(std::string_view text, const binary::Linkage& linkage) {
  std::size_t longest = 0;
  const auto see = [&](const std::string& name) {
    if (text.ends_with(name)) longest = std::max(longest, name.size());
  };
  see(linkage.soname);
  for (const Strings* names : {&linkage.needed, &linkage.exports, &linkage.versions})
    std::ranges::for_each(*names, see);
  for (const binary::Import& import : linkage.imports) see(import.name);
  for (const binary::VersionNeed& need : linkage.version_needs) see(need.version);
  return longest;
}

// Puts `now` in the place of the string `old`, and blanks what no name shares. Returns how far into that
// place `now` begins, or nothing if `now` does not fit.
std::optional<std::size_t> overwrite_string(char* place, std::string_view old, std::string_view now,
                                            std::size_t shared) {
  const bool is_tail = old.ends_with(now);
  const std::size_t room = old.size() - std::max(shared, is_tail ? now.size() : 0);
  if (!is_tail && now.size() + (shared > 0 ? 1 : 0) > room) return std::nullopt;
  std::fill_n(place, room, '\0');
  if (is_tail) return old.size() - now.size();
  std::ranges::copy(now, place);
  return 0;
}

void append_u64(std::string& bytes, std::uint64_t value) {
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
}

}  // namespace

bool is_fixed_run_path(std::string_view path) {
  return !path.starts_with('$');
}

bool has_fixed_run_path(const Module& module) {
  return module.is_loaded() && std::ranges::any_of(module.linkage.run_paths, is_fixed_run_path);
}

void remove_fixed_run_paths(std::string& elf, std::string_view installed) {
  namespace entry = binary::elf_dynamic;
  constexpr std::uint32_t dynamic = binary::ElfSection::dynamic;
  MemorySource source(elf);
  const binary::Linkage linkage = binary::read_elf(source);
  if (linkage.run_paths.empty()) return;
  // The file keeps a copy of its string table, so both tags of one list read the list as it was.
  binary::ElfFile file(source);
  const std::string table = file.contents(dynamic);
  const Bytes entries(table);
  std::string new_table;
  for (std::uint64_t at = 0; entries.has(at, entry::size) && entries.u64(at) != entry::end;
       at += entry::size) {
    const std::uint64_t tag = entries.u64(at);
    std::uint64_t value = entries.u64(at + entry::value_at);
    if (tag == entry::rpath || tag == entry::runpath) {
      const std::string old(file.linked_string(dynamic, value));
      const std::string now = portable_run_paths(old, installed);
      char* place = elf.data() + file.sections()[file.find(dynamic)->link].offset + value;
      value += overwrite_string(place, old, now, shared_tail(old, linkage)).value_or(0);
      if (now.empty()) continue;
    }
    append_u64(new_table, tag);
    append_u64(new_table, value);
  }
  new_table.resize(table.size(), '\0');
  elf.replace(file.find(dynamic)->offset, new_table.size(), new_table);
}

void remove_fixed_run_paths_under(const Path& folder) {
  for (const Module& module : read_modules(folder, {binary::Depth::linkage})) {
    if (!has_fixed_run_path(module)) continue;
    const Path path = folder / module.path;
    std::string bytes = read_file(path, module.size);
    remove_fixed_run_paths(bytes, "");
    // CMake may have installed the file read-only.
    const auto permissions = std::filesystem::status(path).permissions();
    std::filesystem::permissions(path, std::filesystem::perms::owner_write,
                                 std::filesystem::perm_options::add);
    File(path, File::Mode::update).write(bytes);
    std::filesystem::permissions(path, permissions);
  }
}

}  // namespace gpuwheel::inspect
