#include "cli/gpu_option.h"

#include "base/error.h"
#include "io/knowledge.h"
#include "model/gpus.h"
#include "toolchain/gpus.h"

namespace gpuwheel::cli {

Archs read_gpus(std::string_view option, const Strings& values) {
  if (values.empty()) return {};
  const std::string text = join(values, ",");
  const Archs native = contains(lower(text), "native") ? toolchain::find_gpus().archs() : Archs{};
  Archs archs = gpu_names().parse_list(text, native);
  if (archs.empty())
    throw Error::usage(fmt::format("`{} {}` names no GPU", option, text), "",
                       "give an architecture such as 8.6, or a product such as \"RTX 3090\"");
  return archs;
}

}  // namespace gpuwheel::cli
