// What a binary asks of the loader and offers to others, in one form for ELF, PE and COFF.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "io/byte_source.h"
#include "model/version.h"

namespace gpuwheel::binary {

struct Import {
  std::string name;       // `#12` for a PE ordinal
  std::string library;    // empty for an ELF symbol without a version, which any library may supply
  std::string version;    // ELF: `GLIBC_2.17`
  bool optional = false;  // weak, or loaded at its first call
};

struct VersionNeed {
  std::string library;
  std::string version;
};

struct Section {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Linkage {
  enum class Role { unread, object, library, program };

  Role role = Role::unread;  // `unread` for 32-bit and big-endian ELF, or ELF without section headers
  std::string machine;       // as in a platform tag: `x86_64`, `aarch64`
  std::string soname;
  Strings needed;
  Strings delayed;  // PE: the DLLs that are loaded at their first call
  Strings run_paths;
  std::vector<Import> imports;
  Strings exports;             // sorted
  std::vector<bool> ordinals;  // PE: the numbers under which the file exports something
  std::vector<VersionNeed> version_needs;
  Strings versions;        // ELF: the symbol versions that the file defines
  Version linker_version;  // PE: 14.44 is the Visual C++ toolset
  std::vector<Section> sections;

  bool has_export(std::string_view name) const;
};

// Each throws a usage error on damage.
Linkage read_elf(ByteSource& source);
Linkage read_pe(ByteSource& source);
Linkage read_coff(ByteSource& source);

// Table entries can all point at one long name, so the names taken from a file are limited as a whole.
class NameBudget {
 public:
  static constexpr std::uint64_t longest_name = mib;

  explicit NameBudget(const ByteSource& source) : left_(std::min(256 * mib, 8 * source.size() + mib)) {}
  std::string_view spend(std::string_view name);
  std::string copy(std::string_view name) { return std::string(spend(name)); }

 private:
  std::uint64_t left_;
};

// Reads a table that must fit in memory.
std::string read_table(ByteSource& source, std::uint64_t offset, std::uint64_t size, std::string_view what);

}  // namespace gpuwheel::binary
