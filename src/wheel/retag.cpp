#include "wheel/retag.h"

#include "base/error.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/simple_index.h"
#include "io/staged.h"
#include "io/zip_writer.h"
#include "wheel/dist_info.h"
#include "wheel/metadata.h"
#include "wheel/name.h"
#include "wheel/package_version.h"
#include "wheel/record.h"
#include "wheel/requirement.h"

namespace gpuwheel::wheel {
namespace {

WheelName relabelled(WheelName name, const std::optional<std::string>& local) {
  std::string_view label = local ? std::string_view(*local) : "";
  consume(label, "+");
  if (local) name.version = name.public_version();
  if (label.empty()) return name;
  const auto spelled = spell_local(label);
  if (!spelled)
    throw Error::usage(fmt::format("`{}` cannot be a local version", printable(label)),
                       "it may hold only letters and digits, with single dots between them",
                       "write it like cu128torch2.9");
  name.version += "+" + *spelled;
  return name;
}

// Beyond PEP 508's grammar, installers need a whole URL, a version after `===`, and a marker with a result.
bool installers_accept(const Requirement& requirement) {
  MarkerVariables variables = marker_variables({{3, 12}}, 0, {});
  variables.insert({{"extra", ""}, {"platform_release", "1"}, {"platform_version", ""}});
  return (requirement.url.empty() || !Url::parse(requirement.url).scheme.empty()) &&
         satisfies({}, replace_all(requirement.specifiers, "===", "==")).has_value() &&
         (requirement.marker.empty() || evaluate_marker(requirement.marker, variables).has_value());
}

void check_torch_requirement(const std::string& text) {
  const std::optional<Requirement> requirement = Requirement::parse(text);
  const std::string_view hint = R"(write it like "torch==2.11.*" or "torch>=2.7,<3")";
  if (!requirement || !installers_accept(*requirement) || printable(text) != text)
    throw Error::usage(fmt::format("`{}` is not a valid requirement", printable(text)),
                       "pip and uv would refuse the wheel", std::string(hint));
  if (requirement->project != "torch")
    throw Error::usage(fmt::format("`{}` is not a requirement on torch", text), "", std::string(hint));
}

std::string edited_metadata(std::string_view text, const WheelName& name, const RetagOptions& options) {
  Metadata metadata(text);
  if (normal_project_name(metadata.value("Name")) != normal_project_name(name.distribution))
    throw Error::usage(fmt::format("its METADATA is that of `{}`", printable(metadata.value("Name"))));
  metadata.set("Version", name.version);
  if (options.torch_requirement.empty()) return metadata.to_string();
  const std::optional<PackageVersion> torch = PackageVersion::parse(options.torch_version);
  metadata.set("Requires-Dist", trim(options.torch_requirement), [&](std::string_view old) {
    if (required_project(old) != "torch" || contains(old, "extra")) return false;
    const std::optional<Requirement> own = Requirement::parse(old);
    const bool says_more = own && own->url.empty() && (!own->specifiers.empty() || !own->extras.empty()) &&
                           old != options.torch_requirement;
    return !torch || !says_more || satisfies(*torch, own->specifiers) != true;
  });
  return metadata.to_string();
}

// The member's path with the new version in its .dist-info or .data folder.
std::string moved_path(std::string_view path, const WheelName& name) {
  const std::string_view top = path.substr(0, path.find('/'));
  std::string_view stem = top;
  if (top == path || (!consume_suffix(stem, ".dist-info") && !consume_suffix(stem, ".data")))
    return std::string(path);
  const bool ours =
      normal_project_name(stem.substr(0, stem.rfind('-'))) == normal_project_name(name.distribution);
  if (top.ends_with(".data") && !(ours && contains(stem, "-"))) return std::string(path);
  return fmt::format("{}-{}{}", name.distribution, name.version, path.substr(stem.size()));
}

std::string with_platform_tags(std::string_view wheel_file, const WheelName& name) {
  Metadata fields(wheel_file);
  const Strings tags = name.tags();
  for (const std::string& tag : tags)
    fields.set("Tag", tag, [&](std::string_view old) { return old == tag || !includes(tags, old); });
  return fields.to_string();
}

// The .dist-info folder comes last, as the wheel format advises.
std::vector<ZipEntry> normalised(std::vector<ZipEntry> entries) {
  constexpr std::uint32_t start_of_1980 = 0x210000;
  constexpr std::uint16_t made_on_unix = 3 << 8;
  for (ZipEntry& entry : entries) {
    const bool is_program = (entry.attributes >> 16 & 0100) != 0;
    const std::uint32_t file_mode = is_program ? 0100755 : 0100644;
    entry.attributes = (entry.is_folder() ? 040755U : file_mode) << 16;
    entry.made_by = made_on_unix;
    entry.modified = start_of_1980;
  }
  std::ranges::sort(entries, {}, [](const ZipEntry& entry) {
    return std::pair<bool, std::string_view>(contains(entry.name, ".dist-info/"), entry.name);
  });
  return entries;
}

void write_retagged(const Path& wheel, const WheelName& name, const RetagOptions& options, File& file) {
  ZipReader zip(wheel);
  const std::string dist_info = fmt::format("{}-{}.dist-info", name.distribution, name.version);
  std::map<std::string, std::string> written;
  for (const auto& [file_name, bytes] : options.dist_info_files)
    written[fmt::format("{}/{}", dist_info, file_name)] = bytes;
  written[dist_info + "/METADATA"] = edited_metadata(read_dist_info(zip, "METADATA"), name, options);
  if (!options.platform.empty())
    written[dist_info + "/WHEEL"] = with_platform_tags(read_dist_info(zip, "WHEEL"), name);
  // A signature is of the old RECORD, so it goes too.
  const auto kept = [&](const std::string& path) {
    return !written.contains(path) && !is_record_or_signature(path, dist_info);
  };

  // Other files keep their rows, so damage that was there before stays in sight.
  Strings record;
  read_record(read_dist_info(zip, "RECORD"), [&](RecordRow row) {
    if (zip.find(row.path) == nullptr) row.path = replace_all(row.path, "\\", "/");
    if (options.edits.contains(row.path)) return;
    row.path = moved_path(row.path, name);
    if (kept(row.path)) record.push_back(row.to_string());
  });
  ZipWriter writer(file);
  const std::vector<ZipEntry> entries = options.normalise ? normalised(zip.entries()) : zip.entries();
  for (const ZipEntry& entry : entries) {
    const std::string path = moved_path(entry.name, name);
    if (const auto edit = options.edits.find(entry.name); edit != options.edits.end()) {
      std::string bytes = zip.read(entry, entry.size);
      edit->second(bytes);
      writer.add(path, bytes, entry.modified, entry.attributes);
      record.push_back(RecordRow::of(path, bytes).to_string());
    } else if (kept(path)) {
      writer.copy(zip, entry, path);
    }
  }
  const std::uint32_t modified = entries.back().modified;
  for (const auto& [path, bytes] : written) {
    writer.add(path, bytes, modified);
    record.push_back(RecordRow::of(path, bytes).to_string());
  }
  if (options.normalise) std::ranges::sort(record);
  record.push_back(RecordRow{.path = dist_info + "/RECORD"}.to_string());
  writer.add(dist_info + "/RECORD", join(record, ""), modified);
  writer.finish();
}

}  // namespace

Path retag(const Path& wheel, const RetagOptions& options, const Path& out_folder) {
  if (!is_file(wheel)) throw Error::usage(fmt::format("there is no file `{}`", wheel));
  if (!options.torch_requirement.empty()) check_torch_requirement(options.torch_requirement);
  WheelName name = relabelled(name_of_file(wheel), options.local);
  if (!options.platform.empty()) name.platform = options.platform;
  Path destination = out_folder / name.to_string();
  StagedFile staged(destination);
  try {
    write_retagged(wheel, name, options, staged.file());
  } catch (const Error& error) {
    if (error.exit_status() != 2) throw;
    throw Error::usage(fmt::format("cannot retag `{}`", wheel), error.message(), error.hint())
        .with_id(error.id());
  }
  if (is_file(destination) && !std::filesystem::equivalent(wheel, destination) &&
      sha256_file(destination) != sha256_file(staged.file().path()))
    throw Error(fmt::format("cannot write `{}`", destination), "another wheel has that name",
                "move that wheel away, or name another folder with --out")
        .with_id("conflict");
  staged.commit();
  return destination;
}

}  // namespace gpuwheel::wheel
