#include "index/entry.h"

#include "base/error.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/simple_index.h"
#include "wheel/label.h"
#include "wheel/metadata.h"

namespace gpuwheel::index {
namespace {

constexpr int index_format = 1;

Version pinned_torch(std::string_view metadata) {
  for (const std::string& requirement : wheel::Metadata(metadata).values("Requires-Dist")) {
    const std::size_t equals = requirement.find("==");
    if (wheel::required_project(requirement) == "torch" && !contains(requirement, ";") &&
        equals != std::string::npos)
      return Version::leading(trim(requirement.substr(equals + 2)));
  }
  return {};
}

std::string backend_name(const std::optional<Backend>& labelled, const Value& record) {
  if (labelled && (labelled->is_cpu() || labelled->version.size() >= 2)) return labelled->to_string();
  const std::optional<Backend> built = Backend::parse(record["backend"].text());
  if (built && (!labelled || built->kind == labelled->kind)) return built->to_string();
  if (!labelled) return {};
  if (labelled->is_rocm()) return "rocm" + labelled->version.to_string();
  return labelled->version.empty() ? "cuda" : "cu" + labelled->version.to_string();
}

Value json_or_null(std::string_view text) {
  try {
    return parse_json(text, catalog_key);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Variant Variant::of(const wheel::WheelName& name, std::string_view metadata, const Value& record) {
  const wheel::Label label = wheel::Label::parse(name.local());
  Variant variant{backend_name(label.backend, record), ""};
  for (const Version& torch : {label.torch, Version::leading(record["torch"].text()), pinned_torch(metadata)})
    if (variant.torch.empty() && torch.size() >= 2) variant.torch = torch.series().to_string();
  return variant;
}

std::optional<Variant> Variant::of_key(std::string_view key) {
  const Strings parts = split(key, "/");
  const auto name = parts.size() == 4 ? wheel::WheelName::parse(parts[3]) : std::nullopt;
  if (!name || percent_encode(parts[0]) != parts[0] || !is_letter(parts[0][0])) return std::nullopt;
  std::string_view torch = parts[1];
  if (torch != "any" && !(consume(torch, "torch") && Version::parse(torch))) return std::nullopt;
  const Variant variant{parts[0] == "any" ? "" : parts[0], torch == "any" ? "" : std::string(torch)};
  return variant.key_of(*name) == key ? std::optional(variant) : std::nullopt;
}

std::string Variant::folder() const {
  return fmt::format("{}/{}/", backend.empty() ? "any" : backend, torch.empty() ? "any" : "torch" + torch);
}

std::string Variant::key_of(const wheel::WheelName& name) const {
  return fmt::format("{}{}/{}", folder(), normal_project_name(name.distribution), name.to_string());
}

std::string Entry::project() const {
  return normal_project_name(name.distribution);
}

void Entry::set_metadata(std::string_view metadata) {
  metadata_sha256 = sha256_hex(metadata);
  requires_python = printable(wheel::Metadata(metadata).value("Requires-Python"));
}

std::string write_catalog(const Entries& entries) {
  Value files = Value::array();
  for (const Entry& entry : entries)
    files.push(Value::table({{"key", entry.key},
                             {"file", entry.name.to_string()},
                             {"backend", entry.variant.backend},
                             {"torch", entry.variant.torch},
                             {"size", entry.size},
                             {"sha256", entry.sha256},
                             {"metadata_sha256", entry.metadata_sha256},
                             {"requires_python", entry.requires_python},
                             {"yanked", entry.yanked ? Value(*entry.yanked) : Value()},
                             {"stamp", entry.stamp},
                             {"device_code", entry.device_code}}));
  return to_json(Value::table({{"format", index_format}, {"files", files}}));
}

Entries read_catalog(std::string_view text) {
  const Value json = json_or_null(text);
  if (json["format"].integer() > index_format)
    throw Error("cannot update the index", "a newer gpuwheel wrote it", "upgrade gpuwheel");
  Entries entries;
  for (const Value& file : json["files"].items()) {
    const Variant variant{file["backend"].text(), file["torch"].text()};
    const auto name = wheel::WheelName::parse(file["file"].text());
    // An entry's variant and name become the names of pages.
    if (!name || Variant::of_key(variant.key_of(*name)) != variant) continue;
    entries.push_back(
        {.key = file["key"].text(),
         .variant = variant,
         .name = *name,
         .size = static_cast<std::uint64_t>(file["size"].integer()),
         .sha256 = file["sha256"].text(),
         .metadata_sha256 = file["metadata_sha256"].text(),
         .requires_python = file["requires_python"].text(),
         .yanked = file["yanked"].is_string() ? std::optional(file["yanked"].text()) : std::nullopt,
         .stamp = file["stamp"].text(),
         .device_code = file["device_code"].strings()});
  }
  return entries;
}

std::string write_yank(std::string_view reason) {
  return to_json(Value::table({{"format", index_format}, {"reason", reason}}));
}

std::string read_yank(std::string_view text) {
  return printable(json_or_null(text)["reason"].text());
}

}  // namespace gpuwheel::index
