#include "doctor/distributions.h"

#include "base/error.h"
#include "base/url.h"
#include "io/simple_index.h"
#include "io/text_file.h"
#include "wheel/name.h"
#include "wheel/record.h"

namespace gpuwheel::doctor {

wheel::Metadata Distribution::metadata() const {
  for (const Path& file : {info / "METADATA", info / "PKG-INFO", info})
    if (is_file(file)) return wheel::Metadata(read_file(file));
  return wheel::Metadata("");
}

Strings Distribution::files() const {
  Strings names;
  if (is_file(info / "RECORD"))
    wheel::read_record(read_file(info / "RECORD"), [&](const wheel::RecordRow& row) {
      names.push_back(replace_all(row.path, "\\", "/"));
    });
  else if (is_file(info / "installed-files.txt"))
    for (const std::string& line : split(read_text(info / "installed-files.txt"), "\n"))
      names.push_back((info.filename() / line).lexically_normal().generic_string());
  return names;
}

Value Distribution::direct_url() const {
  try {
    return is_file(info / "direct_url.json") ? read_json(info / "direct_url.json") : Value();
  } catch (const Error&) {  // a damaged one tells no more than a missing one
    return {};
  }
}

std::string Distribution::labelled_version() const {
  const auto file = wheel::WheelName::parse(Url::parse(direct_url()["url"].text()).file_name());
  return file && !contains(version, "+") ? file->version : version;
}

Distributions list_distributions(const std::vector<Path>& folders) {
  Distributions found;
  for (const Path& folder : folders)
    for (const Path& path : list_folder(folder)) {
      const bool is_egg = path.extension() == ".egg-info";
      if (!is_egg && (path.extension() != ".dist-info" || !is_file(path / "METADATA"))) continue;
      Strings parts = split(path.stem().string(), "-");
      if (is_egg) parts.resize(std::min<std::size_t>(parts.size(), 2));
      if (parts.size() < 2) continue;
      const std::string name = normal_project_name(join({parts.begin(), parts.end() - 1}, "-"));
      found.try_emplace(name, Distribution{name, parts.back(), path});
    }
  return found;
}

}  // namespace gpuwheel::doctor
