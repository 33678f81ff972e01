#include "binary/linkage.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace gpuwheel::binary {

bool Linkage::has_export(std::string_view name) const {
  if (const auto number = name.starts_with('#') ? parse_integer(name.substr(1)) : std::nullopt)
    return std::cmp_less(*number, ordinals.size()) && *number >= 0 &&
           ordinals[static_cast<std::size_t>(*number)];
  return std::ranges::binary_search(exports, name, std::less<>());
}

std::string_view NameBudget::spend(std::string_view name) {
  const std::uint64_t cost = name.size() + sizeof(std::string);
  if (cost > left_) throw Error::usage("its tables list more names than a file of its size can hold");
  left_ -= cost;
  return name;
}

std::string read_table(ByteSource& source, std::uint64_t offset, std::uint64_t size, std::string_view what) {
  constexpr std::uint64_t largest_table = 128 * mib;
  source.require(offset, size, what);
  if (size > largest_table)
    throw Error::usage(
        fmt::format("the {} is larger than the limit of {}", what, format_size(largest_table)));
  return source.read(offset, size, what);
}

}  // namespace gpuwheel::binary
