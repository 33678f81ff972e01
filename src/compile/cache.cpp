#include "compile/cache.h"

#include "base/error.h"
#include "base/units.h"
#include "base/url.h"

namespace gpuwheel::compile {

// A line of JSON, and then a line for each input: kind, folder, digest, name. Compilers print any bytes.
std::string format_entry(const Entry& entry) {
  std::string text = to_compact_json(Value::table({{"folders", entry.folders},
                                                   {"object", entry.object},
                                                   {"out", percent_encode(entry.out, " /:")},
                                                   {"err", percent_encode(entry.err, " /:")},
                                                   {"note_prefix", percent_encode(entry.note_prefix)},
                                                   {"embedded", entry.embedded.spellings},
                                                   {"real_paths", entry.embedded.has_real_paths},
                                                   {"passes", to_value(entry.passes)},
                                                   {"arguments", entry.arguments}}));
  for (const Input& input : entry.inputs)
    text +=
        fmt::format("\n{}{} {} {}", static_cast<char>(input.kind), input.folder, input.digest, input.name);
  return text;
}

Entry parse_entry(std::string_view text) {
  const auto take = [&text](char separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    return piece;
  };
  const Value head = parse_json(take('\n'), "a cache entry");
  Entry entry{.folders = head["folders"].strings(),
              .object = head["object"].text(),
              .out = percent_decode(head["out"].text()),
              .err = percent_decode(head["err"].text()),
              .note_prefix = percent_decode(head["note_prefix"].text()),
              .embedded = {head["embedded"].strings(), head["real_paths"].boolean()},
              .passes = passes_from(head["passes"]),
              .arguments = head["arguments"].text()};
  while (!text.empty()) {
    Input& input = entry.inputs.emplace_back();
    input.kind = static_cast<Input::Kind>(text.front());
    text.remove_prefix(1);
    input.folder = static_cast<int>(parse_integer(take(' ')).value_or(-1));
    input.digest = take(' ');
    input.name = take('\n');
  }
  return entry;
}

Path cache_folder() {
  const std::string moved = variable("GPUWHEEL_CACHE_DIR");
  if (contains(moved, "://"))
    throw Error::usage("GPUWHEEL_CACHE_DIR must be a folder", "", "name a bucket in GPUWHEEL_SHARED_CACHE");
  return moved.empty() ? gpuwheel_home() / "cache" : std::filesystem::absolute(moved);
}

std::uint64_t cache_limit() {
  constexpr std::uint64_t default_limit = 10 * gib;
  const std::string size = variable("GPUWHEEL_CACHE_SIZE");
  return size.empty() ? default_limit : parse_size(size);
}

}  // namespace gpuwheel::compile
