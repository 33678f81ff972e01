#include "binary/device_code.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "binary/containers.h"

namespace gpuwheel::binary {
namespace {

// The largest of NVIDIA's libraries hold about ten thousand.
constexpr std::uint64_t most_images = 500'000;
constexpr std::uint64_t most_broken_containers = 1000;

struct Magic {
  std::string_view text;
  std::size_t rare;  // the index of the byte to search for
};

constexpr std::array<Magic, 4> magics = {
    {{fatbin_magic, 1}, {bundle_magic, 6}, {packed_bundle_magic, 3}, {elf_magic, 0}}};

// Finds magic numbers in rising order, and looks at each byte once for each kind of magic number.
class MagicFinder {
 public:
  explicit MagicFinder(ByteSource& source) : source_(source) {}

  // The first magic number at or after `from`, with its index in `magics`.
  std::optional<std::pair<std::uint64_t, std::size_t>> next(std::uint64_t from) {
    while (from < source_.size()) {
      if (from >= window_end_) search_window(from);
      while (!hits_.empty() && hits_.back().first < from) hits_.pop_back();
      if (!hits_.empty()) return hits_.back();
      from = window_end_;
    }
    return std::nullopt;
  }

 private:
  // Small, because the reader of a container skips most of what follows its magic number.
  static constexpr std::uint64_t window_size = 16 * kib;

  void search_window(std::uint64_t from) {
    source_.read_into(window_, from, std::min(source_.size() - from, window_size + bundle_magic.size()),
                      "file");
    window_end_ = from + window_size;
    hits_.clear();
    const std::string_view bytes = window_;
    for (std::size_t index = 0; index < magics.size(); ++index) {
      const auto [text, rare] = magics.at(index);
      for (std::size_t at = rare; (at = bytes.find(text[rare], at)) != std::string_view::npos; ++at)
        if (at - rare < window_size && bytes.substr(at - rare).starts_with(text))
          hits_.emplace_back(from + at - rare, index);
    }
    std::ranges::sort(hits_, std::greater<>());
  }

  ByteSource& source_;
  std::string window_;
  std::uint64_t window_end_ = 0;
  std::vector<std::pair<std::uint64_t, std::size_t>> hits_;  // in falling order of their offsets
};

Container read_container(ByteSource& source, std::uint64_t offset, std::string_view magic,
                         CubinBuffers& buffers) {
  if (magic == fatbin_magic) return read_fatbin(source, offset, buffers);
  if (magic == bundle_magic) return read_bundle(source, offset);
  if (magic == packed_bundle_magic) return read_packed_bundle(source, offset);
  return read_lone_image(source, offset);
}

}  // namespace

DeviceCodes Fatbin::codes() const {
  DeviceCodes all;
  for (const Image& image : images) all.push_back(image.code);
  sort_unique(all);
  return all;
}

DeviceScan scan_device_code(ByteSource& source, std::uint64_t largest_image) {
  DeviceScan scan;
  MagicFinder finder(source);
  // Small cubins are always read: nvcc adds a fatbin without kernels to whatever it links.
  CubinBuffers buffers{.limit = std::max(largest_image, 32 * kib),
                       .unpacking_left = 64 * source.size() + mib,
                       .reads_ptx = largest_image > 0};
  std::uint64_t images = 0;
  for (std::uint64_t from = 0; const auto hit = finder.next(from);) {
    const auto [offset, index] = *hit;
    Container container = read_container(source, offset, magics.at(index).text, buffers);
    from = std::max(container.end, offset + 1);
    if (container.state == Container::State::broken) scan.broken.push_back(offset);
    if (container.state == Container::State::whole) {
      images += std::max<std::size_t>(container.fatbin.images.size(), 1);
      container.fatbin.offset = offset;
      if (!container.fatbin.images.empty()) scan.fatbins.push_back(std::move(container.fatbin));
    }
    if (images > most_images)
      throw Error::usage(fmt::format("it holds more than {} GPU images", most_images));
    if (scan.broken.size() > most_broken_containers)
      throw Error::usage("its device code is damaged throughout");
  }
  return scan;
}

bool names_architecture(std::string_view name) {
  const std::string lowered = lower(name);
  for (const std::string_view prefix : {"sm", "sm_", "gfx", "cc"})
    for (std::size_t at = 0; (at = lowered.find(prefix, at)) != std::string::npos; at += prefix.size())
      if (const std::string digits = lowered.substr(at + prefix.size(), 2);
          digits.size() == 2 && all_digits(digits))
        return true;
  return std::ranges::any_of(
      Strings{"volta", "turing", "ampere", "hopper", "blackwell", "rubin", "cdna", "rdna"},
      [&](const std::string& family) { return contains(lowered, family); });
}

}  // namespace gpuwheel::binary
