// What a torch build computes on: `cpu`, `cu128` or `rocm7.2`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/version.h"

namespace gpuwheel {

struct Backend {
  enum class Kind { cpu, cuda, rocm };
  Kind kind = Kind::cpu;
  Version version{};

  // `CU128`, `cuda12.8`, `cuda-12.8.1` and `12.8` all mean cu128.
  static std::optional<Backend> parse(std::string_view text);
  std::string to_string() const;
  bool is_cuda() const { return kind == Kind::cuda; }
  bool is_rocm() const { return kind == Kind::rocm; }
  bool is_cpu() const { return kind == Kind::cpu; }

  auto operator<=>(const Backend&) const = default;
};

}  // namespace gpuwheel
