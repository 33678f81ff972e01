#include "msvc/fetch.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "io/archive.h"
#include "io/report.h"
#include "io/staged.h"
#include "msvc/msi_tables.h"
#include "platform/files.h"
#include "platform/installer_files.h"

namespace gpuwheel::msvc {
namespace {

// For each cabinet, where its members go, by their keys.
using CabinetPlan = std::map<std::string, std::map<std::string, Path>>;

bool is_wanted(const std::string& path, const Value& facts) {
  const std::string name = lower(replace_all(path, "\\", "/"));
  const auto matches = [&](const Value& pattern) { return glob_match(lower(pattern.text()), name); };
  return std::ranges::any_of(facts["keep"].items(), matches) &&
         std::ranges::none_of(facts["leave-out"].items(), matches);
}

void unpack_vsix(const Path& vsix, const Value& facts, const Path& root) {
  const auto place = [&](const std::string& stored) {
    const std::string name = percent_decode(stored);
    std::string_view path = name;
    return consume(path, "Contents/") && is_wanted(std::string(path), facts) ? std::string(path) : "";
  };
  extract_archive(vsix, root, {.links = false, .rename = place});
}

void plan_installer(const Path& msi, const Value& facts, const Path& root, CabinetPlan& plan) {
  const auto read = [&](const std::string& table, const Strings& columns) {
    return read_msi_table(msi, table, columns);
  };
  for (const InstallerFile& file : list_installer_files(read, msi.filename().string())) {
    // The folder above `Windows Kits` stands for Program Files.
    const std::size_t start = lower(file.path).find("windows kits/");
    if (start == std::string::npos || !is_wanted(file.path.substr(start), facts)) continue;
    plan[lower(file.cabinet)][file.key] = root / safe_member_path(file.path.substr(start), msi);
  }
}

void unpack_cabinet(const Path& cabinet, std::map<std::string, Path> members) {
  extract_cabinet(cabinet, [&](const std::string& key) {
    const auto member = members.extract(key);
    return member.empty() ? Path() : member.mapped();
  });
  if (!members.empty())
    throw Error::usage(fmt::format("cannot read the archive `{}`", cabinet),
                       fmt::format("it lacks `{}`", printable(members.begin()->second.filename().string())));
}

// Visual Studio puts the debug runtime's DLLs into System32. Beside cl.exe they are on the PATH of a Debug
// build's programs.
void copy_debug_runtime(const Path& root) {
  for (const Path& tools : list_folder(root / "VC" / "Tools" / "MSVC"))
    for (const Path& redist : list_folder(root / "VC" / "Redist" / "MSVC"))
      for (const Path& part : list_folder(redist / "debug_nonredist" / "x64"))
        for (const Path& dll : list_folder(part))
          if (is_file(dll)) copy_whole_file(dll, tools / "bin" / "Hostx64" / "x64" / dll.filename());
}

}  // namespace

void fetch_toolset(const Source& source, const Channel& channel, const Version& series, const Value& facts,
                   const Path& downloads, const Path& root) {
  report::status("Reading Microsoft's list of packages");
  const Selection selection = select_payloads(source.read_manifest(channel.package_list), series, facts);
  const std::string title =
      fmt::format("MSVC {} and Windows SDK {}", series.to_string(), selection.sdk.to_string());

  // The installers are small, and say which cabinets hold the files for x64.
  source.download(selection.installers, downloads, "the SDK's lists of files");
  CabinetPlan plan;
  for (const Payload& installer : selection.installers)
    plan_installer(downloads / installer.name, facts, root, plan);
  std::vector<Payload> payloads = selection.toolset;
  for (const auto& [cabinet, members] : plan) payloads.push_back(selection.cabinet(cabinet));
  source.announce(payloads, title);
  source.download(payloads, downloads, title);

  for (const Payload& vsix : selection.toolset) {
    report::status("Unpacking " + vsix.name);
    unpack_vsix(downloads / vsix.name, facts, root);
  }
  copy_debug_runtime(root);
  std::size_t number = 0;
  for (const auto& [cabinet, members] : plan) {
    report::status(fmt::format("Unpacking the Windows SDK: part {} of {}", ++number, plan.size()));
    unpack_cabinet(downloads / selection.cabinet(cabinet).name, members);
  }
  report::status("");
}

}  // namespace gpuwheel::msvc
