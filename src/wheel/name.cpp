#include "wheel/name.h"

#include <algorithm>

#include "base/error.h"
#include "io/simple_index.h"
#include "wheel/package_version.h"

namespace gpuwheel::wheel {

std::optional<WheelName> WheelName::parse(std::string_view file_name) {
  // No file system takes a longer name.
  if (file_name.size() > 255 || !consume_suffix(file_name, ".whl")) return std::nullopt;
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || contains("._-+!", {&c, 1}); };
  const Strings parts = split(file_name, "-");
  if (!std::ranges::all_of(file_name, allowed) || join(parts, "-") != file_name) return std::nullopt;
  const bool has_build = parts.size() == 6 && is_digit(parts[2][0]);
  if ((parts.size() != 5 && !has_build) || !PackageVersion::parse(parts[1])) return std::nullopt;
  const std::size_t tags = parts.size() - 3;
  return WheelName{parts[0],    parts[1],        has_build ? parts[2] : "",
                   parts[tags], parts[tags + 1], parts[tags + 2]};
}

WheelName WheelName::of(const Path& wheel) {
  const std::string file_name = wheel.filename().string();
  if (auto name = parse(file_name)) return *name;
  throw Error::usage(
      fmt::format("`{}` is not the name of a wheel", printable(file_name)),
      "installers need the form name-version-python-abi-platform.whl",
      "give the file its first name back: browsers add ` (1)`, and write `+` as `%2B` or a space");
}

std::string WheelName::to_string() const {
  return fmt::format("{}-{}{}{}-{}-{}-{}.whl", distribution, version, build.empty() ? "" : "-", build, python,
                     abi, platform);
}

std::string WheelName::local() const {
  const std::size_t plus = version.find('+');
  return plus == std::string::npos ? "" : version.substr(plus + 1);
}

std::string WheelName::identity() const {
  PackageVersion normal = PackageVersion::parse(version).value_or(PackageVersion{});
  normal.release_parts = 0;
  Strings all_tags = tags();
  sort_unique(all_tags);
  return fmt::format("{} {} {} {}", normal_project_name(distribution), normal.to_string(), build,
                     join(all_tags, " "));
}

Strings WheelName::tags() const {
  Strings all;
  for (const std::string& one_python : split(python, "."))
    for (const std::string& one_abi : split(abi, "."))
      for (const std::string& one_platform : split(platform, "."))
        all.push_back(lower(fmt::format("{}-{}-{}", one_python, one_abi, one_platform)));
  return all;
}

}  // namespace gpuwheel::wheel
