// Deflate through ISA-L, zstd and LZ4. Damaged input throws a usage error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gpuwheel {

// A deflate stream. A copy goes on from the same place, which is how a reader steps back in one.
class Inflater {
 public:
  enum class Framing { raw, zlib };

  explicit Inflater(Framing framing = Framing::raw);
  Inflater(const Inflater& other);
  Inflater& operator=(const Inflater& other);
  ~Inflater();

  // Takes what it can off `input`, and returns how much of `output` it filled.
  std::size_t inflate(std::string_view& input, std::span<char> output);
  bool finished() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string deflate_raw(std::string_view bytes);
std::uint32_t update_crc32(std::uint32_t crc, std::string_view bytes);

// Each fills as much of `output` as `input` gives, and returns how much that is. The input of the first
// two may be cut short.
std::size_t unpack_zlib(std::string_view input, std::span<char> output);
std::size_t unpack_zstd(std::string_view input, std::span<char> output);
std::size_t unpack_lz4_block(std::string_view input, std::span<char> output);

}  // namespace gpuwheel
