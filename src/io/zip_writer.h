// Writes zip archives, with zip64 where it is needed. The same input gives the same bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/zip_reader.h"

namespace gpuwheel {

class ZipWriter {
 public:
  explicit ZipWriter(File& file) : file_(file) {}

  // A plain file, deflated. `modified` is an MS-DOS time and date; the default is the start of 1980.
  void add(std::string_view name, std::string_view bytes, std::uint32_t modified = 0x210000,
           std::uint32_t attributes = 0100644U << 16);
  // Another archive's member under a new name, without unpacking it.
  void copy(ZipReader& from, const ZipEntry& entry, std::string_view name);
  // Writes the directory. Without it the archive cannot be read.
  void finish();

 private:
  void put_member(const ZipEntry& entry, ByteSource& compressed);
  void put(std::string_view bytes);

  File& file_;
  std::string pending_;
  std::string directory_;
  std::uint64_t offset_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace gpuwheel
