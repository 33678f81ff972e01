#include "steps/header_library.h"

#include "compile/header_overlay.h"
#include "io/archive.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/uv.h"
#include "io/web.h"

namespace gpuwheel::steps {
namespace {

void fetch_library(const fixes::HeaderLibrary& library, const Path& python, const Path& folder,
                   Runner& runner) {
  const TemporaryFolder staged(folder.parent_path());
  const Path files = staged.path() / "files";
  if (library.requirement.empty()) {
    runner.begin("fetching " + library.url.substr(library.url.rfind('/') + 1));
    download({library.url, staged.path() / "archive", library.sha256});
    extract_archive(staged.path() / "archive", files);
  } else {
    const Path list = staged.path() / "requirement.txt";
    write_file(list, fmt::format("{} --hash=sha256:{}\n", library.requirement, library.sha256));
    Strings arguments{"pip",      "install",      "--no-deps", "--no-build", "--require-hashes",
                      "--target", files.string(), "-r",        list.string()};
    if (!python.empty()) append(arguments, Strings{"--python", python.string()});
    runner.run("fetching " + library.requirement, uv_command(arguments),
               "cannot fetch " + library.requirement);
  }
  replace_file(files, folder);
}

}  // namespace

std::vector<Path> provide_header_library(const fixes::Fix& fix, const Path& python, Runner& runner) {
  const Path folder = gpuwheel_home() / "headers" / fix.library.sha256.substr(0, 12);
  {
    const FileLock lock(folder.string() + ".lock", "a library of headers");
    if (!is_folder(folder)) fetch_library(fix.library, python, folder, runner);
  }
  std::vector<Path> folders;
  for (const std::string& name : fix.library.folders) folders.push_back((folder / name).make_preferred());
  if (folders.empty()) folders.push_back(folder);
  if (!fix.headers.empty()) folders.push_back(compile::write_overlay(fix.headers));
  return folders;
}

}  // namespace gpuwheel::steps
