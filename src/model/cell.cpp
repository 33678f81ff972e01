#include "model/cell.h"

namespace gpuwheel {

std::string Cell::id() const {
  const std::string system = target.system();
  if (is_library()) return fmt::format("{}-{}-{}", system, backend.to_string(), lower(config()));
  return fmt::format("{}-{}-torch{}-{}", system, python().tag(), torch().to_string(), backend.to_string());
}

const WheelCell& Cell::wheel_or_empty() const {
  static const WheelCell empty;
  return is_library() ? empty : std::get<WheelCell>(kind);
}

}  // namespace gpuwheel
