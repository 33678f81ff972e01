#include "base/bytes.h"

#include "base/error.h"
#include "base/text.h"

namespace gpuwheel {

std::string_view Bytes::c_string(std::uint64_t offset) const {
  const std::size_t end = offset < size() ? data_.find('\0', offset) : std::string_view::npos;
  if (end == std::string_view::npos) truncated(what_);
  return data_.substr(offset, end - offset);
}

void Bytes::truncated(std::string_view what) {
  throw Error::usage(fmt::format("the {} is cut short or damaged", what));
}

}  // namespace gpuwheel
