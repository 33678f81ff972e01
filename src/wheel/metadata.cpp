#include "wheel/metadata.h"

#include <algorithm>

#include "base/error.h"
#include "io/simple_index.h"
#include "wheel/requirement.h"

namespace gpuwheel::wheel {
namespace {

constexpr std::size_t most_metadata_fields = 100'000;

std::optional<std::string_view> value_if_named(std::string_view field, std::string_view name) {
  if (field.find(':') != name.size() || lower(field.substr(0, name.size())) != lower(name))
    return std::nullopt;
  return trim(field.substr(name.size() + 1));
}

}  // namespace

Metadata::Metadata(std::string_view text)
    : line_end_(text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n") {
  consume(text, "\xEF\xBB\xBF");
  while (!text.empty() && !text.starts_with('\n') && !text.starts_with("\r\n")) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (fields_.empty() || (line[0] != ' ' && line[0] != '\t')) fields_.emplace_back();
    fields_.back() += line;
    if (!line.ends_with('\n')) fields_.back() += line_end_;
    if (fields_.size() > most_metadata_fields)
      throw Error::usage(fmt::format("the metadata has more than {} fields", most_metadata_fields));
  }
  body_ = text;
}

Strings Metadata::values(std::string_view name) const {
  Strings found;
  for (const std::string& field : fields_)
    if (const auto text = value_if_named(field, name)) found.emplace_back(*text);
  return found;
}

std::string Metadata::value(std::string_view name) const {
  const Strings found = values(name);
  return found.empty() ? "" : found.front();
}

void Metadata::set(std::string_view name, std::string_view value,
                   const std::function<bool(std::string_view)>& replaces) {
  const auto replaced = [&](const std::string& field) {
    const auto text = value_if_named(field, name);
    return text && (!replaces || replaces(*text));
  };
  const auto place = std::ranges::find_if(fields_, replaced) - fields_.begin();
  std::erase_if(fields_, replaced);
  fields_.insert(fields_.begin() + place, fmt::format("{}: {}{}", name, value, line_end_));
}

std::string Metadata::to_string() const {
  return join(fields_, "") + body_;
}

Strings requirements_of(const Metadata& metadata) {
  Strings requirements = metadata.values("Requires-Dist");
  for (std::string& requirement : requirements) requirement = join(split(requirement, "\r\n"), "");
  return requirements;
}

std::string required_project(std::string_view requirement) {
  requirement = trim(requirement);
  return normal_project_name(requirement.substr(0, requirement.find_first_of(" \t\r\n[(<>=!~;@")));
}

std::string torch_specifiers(const Metadata& metadata) {
  Strings specifiers;
  for (const std::string& text : requirements_of(metadata)) {
    const std::optional<Requirement> requirement = Requirement::parse(text);
    if (requirement && requirement->project == "torch" && requirement->marker.empty() &&
        !requirement->specifiers.empty())
      specifiers.push_back(requirement->specifiers);
  }
  return join(specifiers, ",");
}

}  // namespace gpuwheel::wheel
