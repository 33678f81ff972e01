#include "engine/history.h"

#include "base/error.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::engine {
namespace {

constexpr int history_format = 1;

Path history_file(const Path& store_folder, const std::string& name) {
  return store_folder / "history" / (sha256_hex(name).substr(0, 16) + ".json");
}

}  // namespace

History History::load(const Path& store_folder, const std::string& name) {
  try {
    const Value json = read_json(history_file(store_folder, name));
    if (json["format"].integer() != history_format) return {};
    History history{json["arguments"].text(),
                    static_cast<std::uint64_t>(json["peak"].integer()),
                    Seconds(json["seconds"].real()),
                    json["steepness"].real(),
                    {}};
    for (const auto& [label, digest] : json["key"].members()) history.key_fields[label] = digest.text();
    return history;
  } catch (const Error&) {
    return {};
  }
}

void History::save(const Path& store_folder, const std::string& name) const {
  Value key = Value::table();
  for (const auto& [label, digest] : key_fields) key.set(label, digest);
  write_file(history_file(store_folder, name), to_json(Value::table({{"format", history_format},
                                                                     {"arguments", arguments},
                                                                     {"peak", peak},
                                                                     {"seconds", time.count()},
                                                                     {"steepness", steepness},
                                                                     {"key", key}})));
}

}  // namespace gpuwheel::engine
