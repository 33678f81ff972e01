#include "binary/cubin.h"

#include <algorithm>

#include "base/bytes.h"
#include "binary/containers.h"
#include "binary/elf_file.h"

namespace gpuwheel::binary {
namespace {

constexpr std::uint8_t cuda_entry_flag = 0x10;
constexpr std::size_t kernel_names_kept = 3;
constexpr std::size_t longest_kept_name = 2000;
constexpr std::uint64_t largest_comparison = 64 * mib;

constexpr std::uint64_t kernel_start_size = 64;
constexpr int volta_sm = 70;

// Roughly the memory of one entry in a std::set, without the text of a name.
constexpr std::uint64_t name_entry_bytes = 80;
constexpr std::uint64_t pointer_entry_bytes = 48;

enum class Instruction { idle, exit, trap, other };

// Maxwell and Pascal have a scheduling word before every three instructions of 8 bytes.
Instruction maxwell_instruction(const Bytes& code, std::uint64_t at) {
  constexpr std::uint64_t group_size = 32;
  constexpr std::uint64_t nop = 0x50B0000000070F00;
  constexpr std::uint64_t exit = 0xE30000000007000F;
  if (at % group_size == 0 || code.u64(at) == nop) return Instruction::idle;
  return code.u64(at) == exit ? Instruction::exit : Instruction::other;
}

// From Volta on, the low 12 of 128 bits are the operation, and the next 4 its condition: 7 always, 15 never.
Instruction volta_instruction(const Bytes& code, std::uint64_t at) {
  constexpr std::uint16_t nop = 0x7918;
  constexpr std::uint16_t exit = 0x794D;
  constexpr std::uint16_t trap = 0x795C;
  constexpr int condition_shift = 12;
  constexpr int never = 15;
  const std::uint16_t word = code.u16(at);
  if (word == nop || word >> condition_shift == never) return Instruction::idle;
  if (word == trap) return Instruction::trap;
  return word == exit ? Instruction::exit : Instruction::other;
}

// An empty kernel sets the stack pointer and exits, and is padded to the size of a small real one.
// Returns the instruction that ends such a kernel, and `other` for a kernel that does some work.
Instruction immediate_end(const Bytes& code, int sm) {
  const std::uint64_t width = sm < volta_sm ? 8 : 16;
  int others = 0;
  for (std::uint64_t at = 0; code.has(at, width) && others < 2; at += width) {
    const Instruction instruction =
        sm < volta_sm ? maxwell_instruction(code, at) : volta_instruction(code, at);
    if (instruction == Instruction::exit || instruction == Instruction::trap) return instruction;
    if (instruction == Instruction::other) ++others;
  }
  return Instruction::other;
}

// The first statement of a PTX kernel's body that is no declaration, label or comment.
std::string_view first_ptx_statement(std::string_view body) {
  while (!body.empty()) {
    const std::size_t end = std::min(body.find('\n'), body.size() - 1);
    const std::string_view line = trim(body.substr(0, end + 1));
    body.remove_prefix(end + 1);
    if (!line.empty() && line[0] != '.' && !line.starts_with("//") && !line.ends_with(':')) return line;
  }
  return {};
}

}  // namespace

Kernels read_kernels(std::string_view cubin, int sm) {
  MemorySource source(cubin);
  ElfFile elf(source);
  Kernels kernels;
  elf.read_symbols(ElfSection::symbols, [&](const ElfSymbol& symbol) {
    if (!symbol.is_function() || (symbol.other & cuda_entry_flag) == 0 || !symbol.is_defined()) return;
    Instruction end = Instruction::other;
    if (symbol.section < elf.sections().size())
      end = immediate_end(
          Bytes(source.read_up_to(elf.sections()[symbol.section].offset + symbol.value, kernel_start_size)),
          sm);
    kernels.push_back({std::string(symbol.name), end != Instruction::other, end == Instruction::trap});
  });
  return kernels;
}

// A kernel is `.entry NAME(PARAMETERS) DIRECTIVES { BODY }`. A declaration has `;` for a body.
Kernels read_ptx_kernels(std::string_view ptx) {
  constexpr std::string_view entry = ".entry ";
  Kernels kernels;
  for (std::size_t at = ptx.find(entry); at != std::string_view::npos; at = ptx.find(entry)) {
    ptx.remove_prefix(at + entry.size());
    const std::string_view text = ptx.substr(0, ptx.find(entry));
    const std::size_t body = text.find_first_of("{;");
    if (body == std::string_view::npos || text[body] == ';') continue;
    const std::string_view first = first_ptx_statement(text.substr(body + 1));
    kernels.push_back({std::string(text.substr(0, text.find_first_of("( \n{"))),
                       first == "ret;" || first == "trap;", first == "trap;"});
  }
  return kernels;
}

// Up to ABI version 7 the header has the version, as 124 for 12.4. Later, a note quotes `ptxas --version`.
Version toolkit_of_cubin(std::string_view cubin) {
  if (const Bytes header(cubin); header.u8(elf_header::abi_version_at) < new_cubin_abi) {
    const int number = header.u8(elf_header::version_at);
    return number < 90 ? Version{} : Version{number / 10, number % 10};
  }
  MemorySource source(cubin);
  const ElfFile elf(source);
  constexpr std::string_view mark = "tools, release ";
  for (const ElfSection& section : elf.sections())
    if (section.type == ElfSection::note)
      if (const std::string note = source.read_up_to(section.offset, std::min(section.size, kib));
          contains(note, mark))
        return Version::leading(note.substr(note.find(mark) + mark.size(), 4));
  return {};
}

void KernelComparison::add(const DeviceCode& code, const std::optional<Kernels>& kernels) {
  if (!kernels || held_bytes_ > largest_comparison) {
    unread_ = true;
    return;
  }
  std::set<const std::string*>& working_here = working_on_[code];
  for (const Kernel& kernel : *kernels) {
    any_kernel_ = true;
    if (kernel.traps && trapping_on_[code].insert(kernel.name).second)
      held_bytes_ += name_entry_bytes + kernel.name.size();
    // CUB has a kernel that is empty by design, which Kepler's code or a debug build does not show.
    if (kernel.empty || contains(kernel.name, "11EmptyKernel")) continue;
    const auto [name, added] = working_.insert(kernel.name);
    working_here.insert(&*name);
    held_bytes_ += pointer_entry_bytes + (added ? name_entry_bytes + kernel.name.size() : 0);
  }
}

void KernelComparison::conclude(Fatbin& fatbin) const {
  fatbin.kernels_unread = unread_;
  fatbin.no_kernels = !unread_ && !working_on_.empty() && !any_kernel_;
  if (working_.empty()) return;
  fatbin.first_kernel = working_.begin()->substr(0, longest_kept_name);
  fatbin.kernels_name_arch = std::ranges::any_of(working_, names_architecture);
  for (const auto& [code, working_here] : working_on_) {
    KernelGap gap{.code = code, .count = working_.size() - working_here.size()};
    if (gap.count == 0) continue;
    const auto trapping = trapping_on_.find(code);
    for (const std::string& name : working_) {
      if (gap.silent && gap.names.size() == kernel_names_kept) break;
      if (working_here.contains(&name)) continue;
      if (gap.names.size() < kernel_names_kept) gap.names.push_back(name.substr(0, longest_kept_name));
      const bool traps = trapping != trapping_on_.end() && trapping->second.contains(name);
      gap.silent = gap.silent || (!traps && !names_architecture(name));
    }
    fatbin.gaps.push_back(std::move(gap));
  }
}

}  // namespace gpuwheel::binary
