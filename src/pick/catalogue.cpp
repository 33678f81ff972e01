#include "pick/catalogue.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "environment/torch_source.h"
#include "io/knowledge.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/variables.h"

namespace gpuwheel::pick {
namespace {

// `{minor+15}` is torch's minor version plus 15.
std::string torch_field(std::string_view field, const Version& torch) {
  if (field == "major") return std::to_string(torch.major());
  if (field == "patch") return std::to_string(torch.part(2));
  if (field == "minor") return std::to_string(torch.minor());
  if (const auto offset = consume(field, "minor+") ? parse_integer(field) : std::nullopt)
    return std::to_string(torch.minor() + *offset);
  throw Error::usage(fmt::format("the catalogue has the unknown field `{{{}}}`", printable(field)), "",
                     "docs/install.md lists the fields");
}

std::string torch_index_of(const Wanted& wanted) {
  const std::string backend = wanted.backend.to_string();
  if (const std::string mirror = variable("GPUWHEEL_TORCH_INDEX"); !mirror.empty())
    return replace_all(mirror, "{backend}", backend);
  return fmt::format("{}/{}{}", environment::official_torch_index,
                     contains(wanted.torch, "dev") ? "nightly/" : "", backend);
}

std::string fill_place(const std::string& place, const Wanted& wanted) {
  return expand_template(place, [&](std::string_view field) {
    if (field == "backend") return wanted.backend.to_string();
    if (field == "torch_index") return torch_index_of(wanted);
    return torch_field(field, Version::leading(wanted.torch));
  });
}

Path consent_file() {
  return gpuwheel_home() / "data" / "publishers.txt";
}

std::string consent_line(const Publisher& publisher) {
  std::string line = publisher.name;
  for (const std::string& place : publisher.wheels) line += " " + without_secrets(place);
  return line;
}

std::string agreed_text() {
  return is_file(consent_file()) ? read_text(consent_file()) : "";
}

}  // namespace

std::string KnownPackage::versions_for(const Version& torch) const {
  if (versions.is_table()) return versions[torch.series().to_string()].text();
  return expand_template(versions.text(), [&](std::string_view field) { return torch_field(field, torch); });
}

Catalogue Catalogue::from(const Value& data) {
  Catalogue all;
  for (const auto& [name, entry] : data["packages"].members())
    all.packages[normal_project_name(name)] = {
        .source = entry["source"].text(),
        .wheels = entry["wheels"].strings(),
        .misleading = entry["misleading"].text(),
        .windows_name = entry["windows-name"].text(),
        .follows_torch = entry["follows-torch"].boolean(),
        .plain = entry["plain"].boolean(),
        .versions = entry["versions"],
        .build_minutes = static_cast<int>(entry["build-minutes"].integer())};
  for (const auto& [name, entry] : data["publishers"].members()) {
    Publisher& publisher = all.publishers.emplace_back(Publisher{
        name, entry["about"].text(), entry["wheels"].strings(), {}, split(entry["systems"].text(), " ")});
    for (const std::string& package : entry["packages"].strings())
      all.packages.try_emplace(publisher.packages.emplace_back(normal_project_name(package)));
  }
  return all;
}

const KnownPackage* Catalogue::find(const std::string& project) const {
  const auto found = packages.find(project);
  return found == packages.end() ? nullptr : &found->second;
}

const Publisher* Catalogue::find_publisher(const std::string& name) const {
  const auto found = std::ranges::find(publishers, name, &Publisher::name);
  return found == publishers.end() ? nullptr : &*found;
}

std::vector<Place> Catalogue::places_of(const Wanted& wanted) const {
  std::vector<Place> places;
  if (const KnownPackage* known = find(wanted.project))
    for (const std::string& place : known->wheels) places.push_back({fill_place(place, wanted)});
  for (const Publisher& publisher : publishers)
    if (includes(publisher.packages, wanted.project) &&
        (publisher.systems.empty() || includes(publisher.systems, to_string(wanted.platform.os))))
      for (const std::string& place : publisher.wheels)
        places.push_back({fill_place(place, wanted), &publisher});
  return places;
}

const Catalogue& catalogue() {
  static const Catalogue all = [] {
    const std::string replacement = variable("GPUWHEEL_CATALOGUE");
    return Catalogue::from(replacement.empty() ? load_data("catalogue") : read_toml(replacement));
  }();
  return all;
}

bool is_trusted(const Place& place) {
  return place.publisher == nullptr || includes(split_lines(agreed_text()), consent_line(*place.publisher));
}

void remember_consent(const Publisher& publisher) {
  Strings lines = split(agreed_text(), "\n");
  lines.push_back(consent_line(publisher));
  write_file(consent_file(), join(lines, "\n") + "\n");
}

}  // namespace gpuwheel::pick
