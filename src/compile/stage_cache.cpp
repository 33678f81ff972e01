#include "compile/stage_cache.h"

#include "base/url.h"
#include "base/value.h"
#include "io/digest.h"

namespace gpuwheel::compile {
namespace {

// The entry is a line of JSON, and the object is the outputs, one after the other.
std::optional<StageResult> read_stage_result(const engine::Store& store, const std::string& key) {
  for (const std::string& digest : store.entries(key)) {
    const std::optional<std::string> text = store.entry(digest);
    if (!text) continue;
    const Value entry = parse_json(*text, "a cache entry");
    const std::optional<std::string> object = store.object(entry["object"].text());
    if (!object) continue;
    StageResult result{{},
                       percent_decode(entry["out"].text()),
                       percent_decode(entry["err"].text()),
                       entry["places"].text(),
                       entry["folders"].strings()};
    std::string_view rest = *object;
    for (const Value& size : entry["sizes"].items()) {
      result.contents.emplace_back(rest.substr(0, static_cast<std::size_t>(size.integer())));
      rest.remove_prefix(result.contents.back().size());
    }
    store.share({key, digest, entry["object"].text()});
    return result;
  }
  return std::nullopt;
}

}  // namespace

std::optional<StageResult> find_stage_result(const engine::Store& store, const std::string& key) {
  if (std::optional<StageResult> result = read_stage_result(store, key)) return result;
  store.fetch_entries(key);
  return read_stage_result(store, key);
}

void store_stage_result(const engine::Store& store, const std::string& key, const StageResult& result) {
  const std::string object = join(result.contents, "");
  const std::string digest = sha256_hex(object);
  Value sizes = Value::array();
  for (const std::string& content : result.contents) sizes.push(content.size());
  const Value entry = Value::table({{"object", digest},
                                    {"sizes", sizes},
                                    {"out", percent_encode(result.out, " /:")},
                                    {"err", percent_encode(result.err, " /:")},
                                    {"places", result.places},
                                    {"folders", result.folders}});
  store.add(key, to_compact_json(entry), digest, object);
}

}  // namespace gpuwheel::compile
