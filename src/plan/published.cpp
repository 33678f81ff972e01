#include "plan/published.h"

#include <algorithm>

#include "base/url.h"
#include "index/entry.h"
#include "io/archive.h"
#include "io/simple_index.h"
#include "io/staged.h"
#include "io/web.h"
#include "model/gpus.h"
#include "plan/label.h"
#include "store/github.h"
#include "wheel/tags.h"

namespace gpuwheel::plan {
namespace {

std::unique_ptr<store::Store> open_destination(const std::string& text) {
  const store::Destination destination = store::Destination::parse(text);
  return destination.kind == store::Destination::Kind::github
             ? store::open_release(destination, {}, store::ReleaseScope::all_releases)
             : store::open_store(destination);
}

// An index keeps a wheel under `cu130/torch2.11/PROJECT/`, which tells wheels apart where their label does
// not.
bool lies_in_index_of(const std::string& key, const Cell& cell) {
  const Strings parts = split(key, "/");
  if (parts.size() < 4) return true;
  const std::optional<Backend> backend = Backend::parse(parts[parts.size() - 4]);
  std::string_view torch = parts[parts.size() - 3];
  return (!backend || *backend == cell.backend) &&
         (!consume(torch, "torch") || Version::leading(torch) == cell.torch().series());
}

}  // namespace

bool knows_file_name(const PlannedCell& planned, const Release& release) {
  return planned.library || wheel::PackageVersion::parse(release.version) ||
         (!release.commit.empty() && contains(planned.settings.label, "{commit}"));
}

Archs PublishedFile::lacks(const Archs& archs) const {
  Archs lacking = device_code.empty() ? Archs() : archs;
  std::erase_if(lacking, [&](const Arch& gpu) {
    return std::ranges::any_of(device_code, [&](const std::string& name) {
      const std::optional<Arch> code = Arch::parse(name);
      return code && machine_code_runs_on(*code, gpu);
    });
  });
  return lacking;
}

PublishedFiles::PublishedFiles(std::vector<PublishedFile> files) : files_(std::move(files)) {
  for (std::size_t file = 0; file < files_.size(); ++file) {
    const std::string file_name = store::last_part(files_[file].key);
    by_name_.emplace(file_name, file);
    const std::optional<wheel::WheelName> name = wheel::WheelName::parse(file_name);
    if (const auto version = name ? wheel::PackageVersion::parse(name->version) : std::nullopt)
      wheels_[normal_project_name(name->distribution)].push_back({*name, *version, file});
  }
}

const PublishedFile* PublishedFiles::find(const PlannedCell& planned, const Release& release) const {
  if (planned.library) {
    const auto archive = by_name_.find(planned.library->archive);
    return archive == by_name_.end() ? nullptr : &files_[archive->second];
  }
  const Cell& cell = planned.cell;
  const auto wheels = wheels_.find(cell.project);
  const auto version = wheel::PackageVersion::parse(release.version);
  if (wheels == wheels_.end() || !knows_file_name(planned, release)) return nullptr;

  // A label with `{date}` matches no file, and so its cell is always built.
  const std::string label = lower(preview_label(planned.settings.label, cell, release.commit));
  const std::string local = after_own_local(version ? version->local : "", label);
  const std::string after_any_local = "." + label;
  for (const Wheel& wheel : wheels->second) {
    const bool has_label = wheel.version.local == local ||
                           (!release.is_constant && wheel.version.local.ends_with(after_any_local));
    if (has_label && (!version || std::is_eq(wheel.version.compare_public(*version))) &&
        wheel::fits_python(wheel.name, cell.python()) && wheel::fits_platform(wheel.name, cell.target) &&
        lies_in_index_of(files_[wheel.file].key, cell))
      return &files_[wheel.file];
  }
  return nullptr;
}

std::vector<PublishedFile> list_destination(const std::string& destination) {
  const std::unique_ptr<store::Store> store = open_destination(destination);
  std::vector<PublishedFile> files;
  std::map<std::string, Strings> device_code;
  for (const store::Object& object : store->list("")) {
    if (object.key.ends_with(".whl") || is_archive_name(object.key))
      files.push_back({object.key, store->url(object.key)});
    if (object.key == index::catalog_key)
      for (index::Entry& entry : index::read_catalog(store->read(object.key).value_or("")))
        device_code[entry.key] = std::move(entry.device_code);
  }
  for (PublishedFile& file : files)
    if (const auto known = device_code.find(file.key); known != device_code.end())
      file.device_code = known->second;
  return files;
}

Path fetch_published(const PublishedCell& published, const Options& options, const Path& folder) {
  if (published.url.starts_with("file:") && options.to.empty())
    return percent_decode(Url::parse(published.url).path);
  Path file = folder / wheel::WheelName::of(published.file).to_string();
  if (options.to.empty()) {
    download({published.url, file});
    return file;
  }
  const std::unique_ptr<store::Store> store = open_destination(options.to);
  if (Path local = store->local_path(published.key); !local.empty()) return local;
  StagedFile staged(file);
  const bool found = store->stream(published.key, [&](std::uint64_t offset, std::string_view bytes) {
    staged.file().seek(offset);
    staged.write(bytes);
  });
  if (!found) throw Error(fmt::format("`{}` is no longer published", printable(published.key)));
  staged.commit();
  return file;
}

}  // namespace gpuwheel::plan
