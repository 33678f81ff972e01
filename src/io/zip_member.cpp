#include "base/error.h"
#include "io/zip_format.h"
#include "io/zip_reader.h"

namespace gpuwheel {
namespace {

constexpr std::uint64_t most_checkpoints = 64;

Error wrong_member_size() {
  return Error::usage("its size differs from the one in the zip directory");
}

}  // namespace

ZipMember::ZipMember(ZipReader& zip, const ZipEntry& entry, Observer observer)
    : BlockSource(entry.size),
      input_(zip.compressed(entry)),
      observer_(std::move(observer)),
      expected_crc_(entry.crc),
      blocks_(entry.size / block_size + (entry.size % block_size == 0 ? 0 : 1)),
      checkpoint_step_(std::max<std::uint64_t>(2, blocks_ / most_checkpoints + 1)) {
  if (entry.method == zip::deflated) position_.inflater.emplace();
}

void ZipMember::load(std::uint64_t index, std::string& block) {
  if (!position_.inflater) {
    position_.block = std::min(index, blocks_seen_);
  } else if (!checkpoints_.empty()) {
    const Position& nearest =
        checkpoints_[std::min<std::size_t>(index / checkpoint_step_, checkpoints_.size() - 1)];
    if (position_.block > index || position_.block < nearest.block) position_ = nearest;
  }
  while (position_.block <= index) decode_next(block);
}

void ZipMember::decode_next(std::string& block) {
  charge();
  const std::uint64_t index = position_.block;
  if (position_.inflater) {
    if (blocks_ > 1 && index == checkpoints_.size() * checkpoint_step_) checkpoints_.push_back(position_);
    block.resize(block_length(index));
    if (inflate(block) != block.size()) throw wrong_member_size();
  } else {
    input_->read_into(block, index * block_size, block_length(index), "zip member");
  }
  ++position_.block;
  if (index < blocks_seen_) return;
  ++blocks_seen_;
  crc_ = update_crc32(crc_, block);
  if (observer_) observer_(block);
  if (blocks_seen_ < blocks_ || !position_.inflater) return;
  std::array<char, 1> beyond{};
  if (inflate(beyond) != 0 || !position_.inflater->finished()) throw wrong_member_size();
}

std::size_t ZipMember::inflate(std::span<char> output) {
  std::size_t filled = 0;
  while (filled < output.size() && !position_.inflater->finished()) {
    std::string_view input = position_.input < input_->size() ? input_->peek(position_.input) : "";
    const std::size_t offered = input.size();
    const std::size_t made = position_.inflater->inflate(input, output.subspan(filled));
    position_.input += offered - input.size();
    filled += made;
    if (made == 0 && input.size() == offered) break;
  }
  return filled;
}

void ZipMember::finish() {
  if (!position_.inflater && input_->size() != size()) throw wrong_member_size();
  if (blocks_seen_ < blocks_) peek(size() - 1);
  if (crc_ != expected_crc_) throw Error::usage("its bytes differ from their checksum in the zip directory");
}

}  // namespace gpuwheel
