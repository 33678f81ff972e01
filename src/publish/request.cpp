#include "publish/request.h"

#include <algorithm>

#include "io/archive.h"
#include "io/pattern.h"
#include "io/report.h"
#include "platform/files.h"

namespace gpuwheel::publish {
namespace {

// Folders below are left alone, since that is where older files and other people's are kept.
std::vector<LocalFile> packages_in(const Path& folder) {
  std::vector<LocalFile> files;
  for (const Path& path : list_folder(folder))
    if (const std::string name = path.filename().string();
        !name.starts_with('.') && is_file(path) && (name.ends_with(".whl") || is_archive_name(path)))
      files.push_back({.path = path, .key = name, .named = false});
  return files;
}

// Each file with its path below `folder` as its key. Hidden names are passed over.
std::vector<LocalFile> files_below(const Path& folder, const std::string& prefix = "") {
  std::vector<LocalFile> files;
  for (const Path& path : list_folder(folder)) {
    const std::string name = path.filename().string();
    if (name.starts_with('.')) continue;
    if (is_file(path)) files.push_back({path, prefix + name});
    if (status_of(path, false).kind == FileStatus::Kind::folder)
      std::ranges::move(files_below(path, prefix + name + "/"), std::back_inserter(files));
  }
  return files;
}

std::vector<LocalFile> files_included(const Path& folder, const std::string& pattern) {
  std::vector<LocalFile> files;
  std::string hint = "set PKG_DIR to the folder, and PKG_INCLUDE to a pattern such as `*.7z`";
  for (const LocalFile& file : files_below(folder)) {
    if (glob_match(pattern, file.key))
      files.push_back(file);
    else if (glob_match(pattern, store::last_part(file.key)))
      hint = printable(fmt::format("the pattern is for the whole path below PKG_DIR: `*/{}` would match `{}`",
                                   pattern, file.key));
  }
  if (files.empty())
    throw Error::usage(fmt::format("no file in `{}` matches `{}`", folder, printable(pattern)),
                       is_folder(folder) ? "" : "there is no such folder", hint);
  return files;
}

}  // namespace

std::vector<LocalFile> find_files(const Strings& names) {
  std::vector<LocalFile> files;
  for (const std::string& name : names) {
    const std::size_t before = files.size();
    for (const Path& match : expand_pattern(name)) {
      if (is_file(match)) files.push_back({match, match.filename().string()});
      append(files, packages_in(match));
    }
    if (files.size() == before)
      throw Error::usage(
          fmt::format("there is nothing to publish at `{}`", printable(name)),
          is_folder(name) ? "the top of the folder holds no wheel and no archive" : "no file matches",
          is_folder(name) ? "for files in the folders below it, name those folders" : "");
  }
  return files;
}

Request request_from_variables(const Variables& variables) {
  const auto setting = [&](std::string_view name, const std::string& fallback) {
    return variables.get(name).empty() ? fallback : variables.get(name);
  };
  const std::string bucket = variables.get("UPLOAD_BUCKET");
  if (bucket.empty())
    throw Error::usage("there is no destination", "UPLOAD_BUCKET is not set", "set it, as to s3://my-bucket");
  const std::string subfolder = variables.get("UPLOAD_SUBFOLDER");
  const std::string dry_run = setting("DRY_RUN", "enabled");
  if (dry_run != "enabled" && dry_run != "disabled")
    report::warning(fmt::format("DRY_RUN is `{}`, and only the word `disabled` uploads", printable(dry_run)));
  return {.files = files_included(setting("PKG_DIR", "/tmp/workspace/artifacts"),
                                  setting("PKG_INCLUDE", "*.tar.bz2")),
          .destination = store::Destination::parse(subfolder.empty() ? bucket : bucket + "/" + subfolder),
          .upload = dry_run == "disabled",
          .index = false};
}

}  // namespace gpuwheel::publish
