#include "io/knowledge.h"

#include "base/embedded.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/system.h"

namespace gpuwheel {

Value load_data(std::string_view name) {
  const std::string file = fmt::format("{}.toml", name);
  Value data = parse_toml(embedded_file(file), file);
  if (const Path newer = gpuwheel_home() / "data" / file; is_file(newer)) data.merge(read_toml(newer));
  return data;
}

const Compatibility& compatibility() {
  static const Compatibility facts = Compatibility::from(load_data("compatibility"));
  return facts;
}

const GpuNames& gpu_names() {
  static const GpuNames names = GpuNames::from(load_data("gpus"));
  return names;
}

}  // namespace gpuwheel
