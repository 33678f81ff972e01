#include "wheel/dist_info.h"

#include <array>

#include "base/error.h"
#include "wheel/metadata.h"
#include "wheel/package_version.h"

namespace gpuwheel::wheel {
namespace {

std::optional<WheelName> name_by_metadata(const Path& wheel) {
  try {
    ZipReader zip(wheel);
    const Metadata metadata(read_dist_info(zip, "METADATA"));
    const Metadata wheel_file(read_dist_info(zip, "WHEEL"));
    std::array<Strings, 3> sets;  // of Pythons, ABIs and platforms
    for (const std::string& tag : wheel_file.values("Tag"))
      if (const Strings parts = split(tag, "-"); parts.size() == sets.size())
        for (std::size_t i = 0; i < sets.size(); ++i) sets[i].push_back(parts[i]);
    for (Strings& set : sets) sort_unique(set);
    const auto version = PackageVersion::parse(metadata.value("Version"));
    if (!version) return std::nullopt;
    const WheelName name{join(split(metadata.value("Name"), "-_."), "_"),
                         version->to_string(),
                         wheel_file.value("Build"),
                         join(sets[0], "."),
                         join(sets[1], "."),
                         join(sets[2], ".")};
    return WheelName::parse(name.to_string());
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string find_dist_info(const ZipReader& zip) {
  std::string_view found;
  for (const ZipEntry& entry : zip.entries()) {
    const std::string_view top = std::string_view(entry.name).substr(0, entry.name.find('/'));
    if (!top.ends_with(".dist-info") || top == found || top == entry.name) continue;
    if (!found.empty())
      throw Error::usage(fmt::format("it has both `{}` and `{}`", printable(found), printable(top)));
    found = top;
  }
  if (found.empty()) throw Error::usage("it has no .dist-info folder");
  return std::string(found);
}

std::string read_dist_info(ZipReader& zip, std::string_view file) {
  const std::string name = fmt::format("{}/{}", find_dist_info(zip), file);
  const ZipEntry* entry = zip.find(name);
  if (entry == nullptr) throw Error::usage(fmt::format("it has no `{}`", printable(name)));
  return zip.read(*entry, file == "RECORD" ? 128 * mib : 16 * mib);
}

Value read_build_record(ZipReader& zip) {
  const ZipEntry* record = zip.find(find_dist_info(zip) + "/gpuwheel.json");
  return record != nullptr ? parse_json(zip.read(*record), record->name) : Value();
}

WheelName name_of_file(const Path& wheel) {
  try {
    return WheelName::of(wheel);
  } catch (const Error& error) {
    const std::optional<WheelName> valid = name_by_metadata(wheel);
    if (!valid) throw;
    throw Error::usage(error.what(), error.cause(),
                       fmt::format("rename it to `{}`, as its metadata says", valid->to_string()));
  }
}

bool version_was_renamed(ZipReader& zip, const WheelName& name) {
  const auto version = PackageVersion::parse(name.version);
  const std::string stem = Path(find_dist_info(zip)).stem().string();
  return PackageVersion::parse(Metadata(read_dist_info(zip, "METADATA")).value("Version")) != version ||
         PackageVersion::parse(stem.substr(stem.rfind('-') + 1)) != version;
}

std::string installed_name(std::string_view member) {
  const std::size_t slash = member.find('/');
  if (slash == std::string_view::npos || !member.substr(0, slash).ends_with(".data"))
    return std::string(member);
  member.remove_prefix(slash + 1);
  return consume(member, "platlib/") || consume(member, "purelib/") ? std::string(member) : "";
}

bool is_record_or_signature(std::string_view member, std::string_view dist_info) {
  return consume(member, dist_info) &&
         (member == "/RECORD" || member == "/RECORD.jws" || member == "/RECORD.p7s");
}

}  // namespace gpuwheel::wheel
