#include "base/units.h"

#include <cmath>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace gpuwheel {
namespace {

using UnitTable = std::map<std::string, double, std::less<>>;

// Takes a number and its unit off `text`.
std::optional<double> take_quantity(std::string_view& text, const UnitTable& units) {
  const std::string number(text.substr(0, text.find_first_not_of("0123456789.")));
  text = trim(text.substr(number.size()));
  const std::string_view unit = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  text = trim(text.substr(unit.size()));
  const auto scale = units.find(unit);
  char* end = nullptr;
  const double amount = std::strtod(number.c_str(), &end);
  if (number.empty() || *end != '\0' || scale == units.end() || amount * scale->second > 1e18)
    return std::nullopt;
  return amount * scale->second;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  UnitTable units{{"", 1}, {"b", 1}};
  double scale = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    scale *= 1024;
    units[prefix] = units[prefix + "b"] = units[prefix + "ib"] = scale;
  }
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  const std::optional<double> bytes = take_quantity(rest, units);
  if (!bytes || !rest.empty())
    throw Error::usage(fmt::format("`{}` is not a size", text), "", "write it like `6GiB` or `512M`");
  return static_cast<std::uint64_t>(*bytes);
}

Seconds parse_duration(std::string_view text) {
  const UnitTable units{{"", 1},     {"s", 1},    {"sec", 1},   {"m", 60},
                        {"min", 60}, {"h", 3600}, {"hr", 3600}, {"d", 86400}};
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  double total = 0;
  do {
    const std::optional<double> part = take_quantity(rest, units);
    if (!part)
      throw Error::usage(fmt::format("`{}` is not a time", text), "", "write it like `90s` or `5h30m`");
    total += *part;
  } while (!rest.empty());
  return Seconds(total);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < kib) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    amount /= 1024;
    if (amount < 1024) return fmt::format("{:.{}f} {}", amount, amount < 100 ? 1 : 0, unit);
  }
  return fmt::format("{:.1f} TiB", amount / 1024);
}

std::string format_duration(Seconds time) {
  if (time.count() < 9.95) return fmt::format("{:.1f}s", time.count());
  const auto seconds = std::llround(time.count());
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
}

}  // namespace gpuwheel
