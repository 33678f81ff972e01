// The names of GPUs, from data/gpus.toml, and which code runs on which of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "model/arch.h"

namespace gpuwheel {

class GpuNames {
 public:
  static GpuNames from(const Value& data);

  // One architecture for a product (`NVIDIA GeForce RTX 3090 Ti`, `rtx3090`, `RX 7900 XTX`), one or more
  // for a family (`Ampere`, `RDNA3`), none for an unknown name.
  Archs find(std::string_view name) const;
  // A list of architectures, products and families with any usual separator, sorted and without repeats.
  // `native` stands for `native_gpus`, and is refused when that is nothing. Throws a usage error that names
  // the nearest valid item.
  Archs parse_list(std::string_view text, const std::optional<Archs>& native_gpus = {}) const;

  // False for an architecture that is newer than the table.
  bool knows(const Arch& arch) const;
  // A few well-known products for messages: "RTX 3090, A10, A40". Empty when there are none.
  std::string products_of(const Arch& arch) const;
  std::string family_of(const Arch& arch) const;

 private:
  struct Name {
    std::string text;
    Strings tokens;
    Archs archs;
    bool family = false;
  };

  Strings tokens_of(std::string_view text) const;
  const Name* longest_match(const Strings& tokens) const;
  bool only_suffixes(std::span<const std::string> tokens) const;
  bool is_plausible(const Arch& arch) const;
  // Takes one item off the front of `words`.
  Archs take_item(std::span<const std::string>& words) const;
  [[noreturn]] void refuse(const std::string& item) const;

  std::vector<Name> names_;
  Archs known_;  // sorted
  Strings ignored_;
  Strings suffixes_;
};

// Whether machine code for `code` runs on `gpu`: sm_80 on 8.9, sm_120f on 12.1, gfx11-generic on gfx1100.
bool machine_code_runs_on(const Arch& code, const Arch& gpu);
// Whether the driver can compile PTX for `code` to run on `gpu`.
bool ptx_runs_on(const Arch& code, const Arch& gpu);

// Sorts, drops repeats, and lets `9.0+PTX` absorb `9.0`.
Archs tidy(Archs archs);

}  // namespace gpuwheel
