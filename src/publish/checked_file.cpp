#include "publish/checked_file.h"

#include "io/archive.h"
#include "io/parallel.h"
#include "io/report.h"
#include "publish/archive_check.h"
#include "verify/verify.h"
#include "wheel/dist_info.h"

namespace gpuwheel::publish {
namespace {

bool is_wheel(const Path& path) {
  return lower(path.extension().string()) == ".whl";
}

// Returns whether the file belongs in the release.
bool check_file(const LocalFile& file, const Request& request, CheckedFile& checked, Findings& findings) {
  verify::Report report;
  if (is_wheel(file.path))
    report = verify::verify_wheel(
        file.path, {.require_device_code = request.require_device_code, .backend = std::nullopt});
  else if (request.check_archives && is_archive_name(file.path))
    report = check_archive(file.path, request.require_device_code);
  checked.device_code = report.device_code;
  findings = report.findings;
  // Notes are for whoever builds the file.
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::note; });
  const bool stray = !file.named && !is_wheel(file.path) && report.binaries.empty() && !has_error(findings);
  if (stray)
    findings.push_back({"not-published", Severity::warning,
                        request.check_archives ? "it is left out, because it holds no compiled library"
                                               : "it is left out, because it is not checked",
                        "to publish it, name the file itself"});
  for (Finding& finding : findings)
    finding.message = fmt::format("{}: {}", printable(file.path.filename().string()), finding.message);
  return !stray;
}

void place_in_index(CheckedFile& checked, bool flat) {
  ZipReader zip(checked.path);
  const wheel::WheelName name = wheel::WheelName::of(checked.path);
  checked.metadata = wheel::read_dist_info(zip, "METADATA");
  // A release has no folders to remember what only the record says.
  checked.variant =
      index::Variant::of(name, checked.metadata, flat ? Value() : wheel::read_build_record(zip));
  if (!flat) checked.key = checked.variant->key_of(name);
}

// A file that was named twice is published once.
std::vector<CheckedFile> without_repeats(std::vector<CheckedFile> files) {
  std::vector<CheckedFile> kept;
  std::map<std::string, std::size_t> places;
  for (CheckedFile& checked : files) {
    const auto [place, is_new] = places.try_emplace(identity_of_key(checked.key), kept.size());
    if (is_new)
      kept.push_back(std::move(checked));
    else if (const CheckedFile& first = kept[place->second];
             first.content->sha256() != checked.content->sha256())
      throw Error::usage(
          fmt::format("two different files would be published as `{}`", printable(checked.key)),
          printable(fmt::format("`{}` and `{}`", first.path, checked.path)), "leave one of them out");
  }
  return kept;
}

}  // namespace

std::string identity_of_key(const std::string& key) {
  const std::string file = store::last_part(key);
  const std::optional<wheel::WheelName> name = wheel::WheelName::parse(file);
  return lower(name ? key.substr(0, key.size() - file.size()) + name->identity() : key);
}

std::vector<CheckedFile> check_files(const Request& request, Target& target, Findings& findings) {
  std::vector<CheckedFile> files;
  for (const LocalFile& file : request.files) {
    if (printable(file.key) != file.key)
      throw Error::usage(fmt::format("cannot publish `{}`", printable(file.key)),
                         "its name holds a control character or is not UTF-8", "rename it");
    if (is_wheel(file.path)) wheel::name_of_file(file.path);
    target.store().check_fits(file.key, status_of(file.path).size);
    files.push_back({file.path, file.key});
  }

  report::status(fmt::format("Checking {}", counted(files.size(), "file")));
  std::vector<Findings> found(files.size());
  for_each_parallel(files.size(), std::min(processor_count(), 8U), [&](std::size_t i) {
    CheckedFile& checked = files[i];
    // The hash comes first, so that a file that changes after its check is noticed.
    checked.content = store::Content::of_file(checked.path);
    if (!check_file(request.files[i], request, checked, found[i])) checked.content.reset();
    if (is_wheel(checked.path) && target.has_index() && !has_error(found[i]))
      place_in_index(checked, target.is_flat());
  });
  for (const Findings& more : found) append(findings, more);
  if (std::erase_if(files, [](const CheckedFile& checked) { return !checked.content; }) > 0 && files.empty())
    findings.push_back({"not-published", Severity::error, "there is no wheel and no library to publish", ""});
  return has_error(findings) ? std::vector<CheckedFile>{} : without_repeats(std::move(files));
}

}  // namespace gpuwheel::publish
