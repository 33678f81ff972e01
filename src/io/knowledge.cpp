#include "io/knowledge.h"

#include "base/embedded.h"
#include "base/error.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/variables.h"

namespace gpuwheel {
namespace {

// What an entry with a new name may hold: the keys of all other entries together.
Value any_entry(const Value& table) {
  Value entry = Value::table();
  for (const auto& member : table.members()) {
    if (!member.value.is_table()) return {};
    entry.merge(member.value);
  }
  return entry;
}

// Readers rely on the built-in tables being there, so none may be replaced by another kind of value.
void check_shape(const Value& own, const Value& built_in, const Path& file) {
  for (const auto& [key, value] : own.members()) {
    const Value& known = built_in[key];
    if (!known.is_null() && known.is_table() != value.is_table())
      throw Error::usage(
          fmt::format("{}:{}: `{}` must be {}", file, value.line(), printable(key), known.kind_name()),
          fmt::format("it is {}", value.kind_name()), "correct or remove that file");
    if (value.is_table()) check_shape(value, known.is_null() ? any_entry(built_in) : known, file);
  }
}

Path own_file(std::string_view name) {
  const Path moved = variable("GPUWHEEL_DATA_DIR");
  return ((moved.empty() ? gpuwheel_home() / "data" : moved) / fmt::format("{}.toml", name)).make_preferred();
}

}  // namespace

Value load_data(std::string_view name) {
  const std::string file = fmt::format("{}.toml", name);
  Value data = parse_toml(embedded_file(file), file);
  if (const Path newer = own_file(name); is_file(newer)) {
    const Value own = read_toml(newer);
    check_shape(own, data, newer);
    data.merge(own);
  }
  return data;
}

Value load_own_data(std::string_view name) {
  return is_file(own_file(name)) ? read_toml(own_file(name)) : Value();
}

void read_entry(std::string_view name, const Value& entry, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    throw Error::usage(fmt::format("{}:{}: {}", own_file(name), entry.line(), error.what()), error.cause(),
                       error.hint());
  }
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
