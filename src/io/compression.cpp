#include "io/compression.h"

// In ISA-L's source the headers have no folder of their own.
#if __has_include(<isa-l/igzip_lib.h>)
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#else
#include <crc.h>
#include <igzip_lib.h>
#endif
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace gpuwheel {
namespace {

// The libraries count in 32 bits.
std::uint32_t clamp_length(std::size_t length) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(length, gib));
}

// ISA-L declares its input as writable, but only reads it.
std::uint8_t* isal_bytes(const char* bytes) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes));
}

Error damaged_stream(std::string_view method) {
  return Error::usage(fmt::format("the {} data is damaged", method));
}

}  // namespace

struct Inflater::State : inflate_state {};

Inflater::Inflater(Framing framing) : state_(std::make_unique<State>()) {
  isal_inflate_init(state_.get());
  state_->crc_flag = framing == Framing::zlib ? ISAL_ZLIB : ISAL_DEFLATE;
}

Inflater::Inflater(const Inflater& other) : state_(std::make_unique<State>(*other.state_)) {}

Inflater& Inflater::operator=(const Inflater& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

Inflater::~Inflater() = default;

std::size_t Inflater::inflate(std::string_view& input, std::span<char> output) {
  const std::uint32_t offered = clamp_length(input.size());
  const std::uint32_t room = clamp_length(output.size());
  state_->next_in = isal_bytes(input.data());
  state_->avail_in = offered;
  state_->next_out = isal_bytes(output.data());
  state_->avail_out = room;
  if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) throw damaged_stream("deflate");
  input.remove_prefix(offered - std::min(offered, state_->avail_in));
  return room - state_->avail_out;
}

bool Inflater::finished() const {
  return state_->block_state == ISAL_BLOCK_FINISH;
}

std::string deflate_raw(std::string_view bytes) {
  const auto stream = std::make_unique<isal_zstream>();
  std::vector<std::uint8_t> scratch(std::size_t{ISAL_DEF_LVL2_DEFAULT});
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = scratch.data();
  stream->level_buf_size = clamp_length(scratch.size());
  std::string packed;
  std::string piece(256 * kib, '\0');
  while (stream->internal_state.state != ZSTATE_END) {
    const std::uint32_t offered = clamp_length(bytes.size());
    stream->next_in = isal_bytes(bytes.data());
    stream->avail_in = offered;
    stream->end_of_stream = offered == bytes.size() ? 1 : 0;
    stream->next_out = isal_bytes(piece.data());
    stream->avail_out = clamp_length(piece.size());
    if (isal_deflate(stream.get()) != COMP_OK) throw Error("ISA-L could not compress");
    bytes.remove_prefix(offered - stream->avail_in);
    packed.append(piece, 0, piece.size() - stream->avail_out);
  }
  return packed;
}

std::uint32_t update_crc32(std::uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, isal_bytes(bytes.data()), bytes.size());
}

std::size_t unpack_zlib(std::string_view input, std::span<char> output) {
  return Inflater(Inflater::Framing::zlib).inflate(input, output);
}

std::size_t unpack_zstd(std::string_view input, std::span<char> output) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  // Clang makes the window as large as the whole bundle. Only the part that is written takes memory.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31);
  ZSTD_inBuffer in{input.data(), input.size(), 0};
  ZSTD_outBuffer out{output.data(), output.size(), 0};
  if (ZSTD_isError(ZSTD_decompressStream(context.get(), &out, &in))) throw damaged_stream("zstd");
  return out.pos;
}

std::size_t unpack_lz4_block(std::string_view input, std::span<char> output) {
  const int count =
      LZ4_decompress_safe(input.data(), output.data(), static_cast<int>(clamp_length(input.size())),
                          static_cast<int>(clamp_length(output.size())));
  if (count < 0) throw damaged_stream("LZ4");
  return static_cast<std::size_t>(count);
}

}  // namespace gpuwheel
