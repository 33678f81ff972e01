#include "binary/forwarder.h"

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace gpuwheel::binary {
namespace {

// Writes numbers of `width` bytes each, from `at` on.
void put_numbers(std::string& image, std::size_t at, std::size_t width,
                 std::initializer_list<std::uint64_t> numbers) {
  for (const std::uint64_t number : numbers)
    for (std::size_t byte = 0; byte < width; ++byte) image.at(at++) = static_cast<char>(number >> 8 * byte);
}

}  // namespace

// The comments name the fields as Microsoft's description of the PE format does.
std::string forwarding_dll(std::string_view file_name, std::string_view function, std::string_view target) {
  // The headers take one page and the export section another, in the file and in memory alike.
  constexpr std::size_t page = 0x1000;
  constexpr std::size_t signature = 0x40;
  constexpr std::size_t optional = signature + 24;
  constexpr std::size_t optional_size = 240;
  constexpr std::size_t section = optional + optional_size;
  std::string image(2 * page, '\0');
  image.replace(0, 2, "MZ");
  put_numbers(image, 0x3C, 4, {signature});
  image.replace(signature, 2, "PE");
  put_numbers(image, signature + 4, 2, {0x8664, 1});  // Machine, NumberOfSections
  put_numbers(image, signature + 20, 2,
              {optional_size, 0x2022, 0x20B});                  // ..., Characteristics of a DLL, Magic
  put_numbers(image, optional + 24, 8, {0x180000000});          // ImageBase
  put_numbers(image, optional + 32, 4, {page, page, 6, 0, 6});  // both alignments, and the versions
  put_numbers(image, optional + 56, 4, {image.size(), page});   // SizeOfImage, SizeOfHeaders
  put_numbers(image, optional + 68, 2, {3, 0x160});             // Subsystem, DllCharacteristics
  put_numbers(image, optional + 108, 4, {16, page, page});      // NumberOfRvaAndSizes, the export table
  image.replace(section, 6, ".edata");
  put_numbers(image, section + 8, 4, {page, page, page, page, 0, 0, 0, 0x40000040});  // readable data

  constexpr std::size_t tables = page + 40;
  std::size_t free = tables + 12;
  const auto add_text = [&](std::string_view text) {
    image.replace(free, text.size(), text);
    return std::exchange(free, free + text.size() + 1);
  };
  // Name, Ordinal Base, the two counts, and the tables of addresses, names and ordinals. An address that lies
  // within the export section is that of a forwarder's name.
  put_numbers(image, page + 12, 4, {add_text(file_name), 1, 1, 1, tables, tables + 4, tables + 8});
  put_numbers(image, tables, 4, {add_text(target), add_text(function)});
  return image;
}

}  // namespace gpuwheel::binary
