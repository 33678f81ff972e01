#include "toolchain/install_msvc.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "io/question.h"
#include "io/report.h"
#include "io/staged.h"
#include "msvc/fetch.h"
#include "platform/http.h"
#include "toolchain/facts.h"
#include "toolchain/nvcc_host.h"
#include "toolchain/search.h"
#include "toolchain/toolkit_slot.h"

namespace gpuwheel::toolchain {
namespace {

constexpr FindingId license_refused = "msvc-license-refused";

const Value& msvc_facts() {
  return toolchain_facts()["msvc"];
}

// What keeps `root` from being that toolset with an SDK; empty when nothing does.
std::string why_msvc_incomplete(const Path& root, const Version& series) {
  const std::vector<Path> tools = versioned_entries(root / "VC" / "Tools" / "MSVC", "");
  if (tools.empty() || Version::leading(tools.front().filename().string()).series() != series)
    return "it holds no MSVC " + series.to_string();
  const Path kits = root / "Windows Kits" / "10";
  const std::vector<Path> sdks = versioned_entries(kits / "Include", "");
  if (sdks.empty()) return "it holds no Windows SDK";
  Strings missing = files_missing_in(tools.front(), msvc_facts()["toolset-files"].strings());
  for (const std::string& file : msvc_facts()["sdk-files"].strings())
    append(missing, files_missing_in(kits, {replace_all(file, "*", sdks.front().filename().string())}));
  return missing.empty() ? "" : "it lacks " + join_words(missing, "and");
}

void require_license(const MsvcInstall& request, const std::string& license) {
  report::step(fmt::format("MSVC {} and the Windows SDK come under Microsoft's licence: {}",
                           request.series.to_string(), license));
  if (request.accept_license || (can_ask() && ask_yes_or_no("Do you accept that licence?"))) return;
  throw Error::usage("did not install " + msvc_name(request.series), "its licence was not accepted",
                     fmt::format("read it, and if you accept it run `gpuwheel toolkit install {} "
                                 "--accept-license`",
                                 msvc_name(request.series)))
      .with_id(license_refused);
}

// A request, and what this machine offers it.
struct Need {
  Request request;
  Choice choice;
  bool lacks_toolset = false;
};

// Cells that differ only in Python or architectures need the same toolset.
std::vector<Need> distinct_needs(const std::vector<Request>& requests) {
  std::vector<Need> needs;
  std::set<std::string> seen;
  for (const Request& request : requests) {
    if (!seen.insert(request.backend.to_string() + " " + request.torch_version).second) continue;
    const Machine machine = survey(request);
    const Choice choice = choose(machine, request);
    // No download mends a GPUWHEEL_MSVC that names the wrong folder.
    needs.push_back(
        {request, choice, (!choice.compiler || !choice.windows_sdk) && !has_error(machine.notes)});
  }
  return needs;
}

// Empty when no toolset fits any need.
Version toolset_that_fits_most(const std::vector<Need>& needs) {
  std::map<Version, int> votes;
  for (const Need& need : needs)
    for (const Version& series : fitting_toolsets(need.request, need.choice)) ++votes[series];
  std::pair<int, Version> best;
  for (const auto& [series, count] : votes)
    if (count >= best.first) best = {count, series};
  return best.second;
}

}  // namespace

std::string msvc_name(const Version& series) {
  return "msvc-" + series.to_string();
}

std::optional<Version> parse_msvc_name(std::string_view name) {
  if (name == "msvc") return Version();
  if (!consume(name, "msvc-")) return std::nullopt;
  const std::optional<Version> series = Version::parse(name);
  return series && series->size() == 2 && series->major() == 14 ? series : std::nullopt;
}

std::vector<Version> fitting_toolsets(const Request& request, const Choice& choice) {
  std::vector<Version> fitting;
  for (const auto& [name, component] : toolchain_facts()["msvc-components"].members()) {
    HostCompiler toolset{HostCompiler::Kind::msvc, Version::leading(name)};
    toolset.min_cuda = tabled_min_cuda(toolset.version);
    toolset.min_clang = Version::leading(component["clang"].text()).major();
    if (!compiler_fault(toolset, request, choice)) fitting.push_back(toolset.version);
  }
  sort_unique(fitting);
  return fitting;
}

Version toolset_for(const std::vector<Request>& requests) {
  Version series = toolset_that_fits_most(requests.empty() ? std::vector<Need>(1) : distinct_needs(requests));
  if (series.empty())
    throw Error("no known MSVC toolset fits both the toolkit and the torch of these cells", "",
                "choose another backend, or name a toolset, as in `gpuwheel toolkit install msvc-14.44`");
  return series;
}

std::string msvc_mirror_from(const Variables& variables) {
  return std::string(trim(variables.get("GPUWHEEL_MSVC_MIRROR")));
}

Path install_msvc(const MsvcInstall& request) {
  const ToolkitSlot slot(msvc_name(request.series));
  const auto is_whole = [&] { return why_msvc_incomplete(slot.folder(), request.series).empty(); };
  if (is_whole()) return slot.folder();

  const msvc::Source source(request.mirror);
  const msvc::Channel channel =
      msvc::read_channel(source.read_manifest(entry_since(msvc_facts()["channels"], request.series).text()));
  // Before the lock, so that a no leaves no file, and an open question holds up no other process.
  require_license(request, channel.license);
  const FileLock lock = slot.lock();
  if (is_whole()) return slot.folder();
  bool arrived_whole = false;
  try {
    slot.replace([&](const Path& root) {
      msvc::fetch_toolset(source, channel, request.series, msvc_facts(), slot.downloads(), root);
      if (const std::string fault = why_msvc_incomplete(root, request.series); !fault.empty())
        throw Error(fmt::format("what arrived for {} is not a whole toolset", msvc_name(request.series)),
                    fault, "check the mirror if you have set one, or use the Visual Studio Installer");
      arrived_whole = true;
      add_scripts_for_nvcc(root);
    });
  } catch (const Error& error) {
    // After a fault of the network or of this machine, the next try goes on with what has arrived.
    if (error.id() != network_failure && error.id() != "disk-full" && !arrived_whole)
      remove_quietly(slot.downloads());
    throw;
  }
  return slot.folder();
}

void offer_msvc(const std::vector<Request>& requests) {
  if (host_os() != Os::windows || !can_ask() || !std::ranges::all_of(requests, may_install)) return;
  std::vector<Need> needs = distinct_needs(requests);
  std::erase_if(needs, [](const Need& need) { return !need.lacks_toolset; });
  for (Version series; !(series = toolset_that_fits_most(needs)).empty();) {
    report::step(
        fmt::format("No installed C++ compiler and Windows SDK fit. gpuwheel can download MSVC {} "
                    "and an SDK into its home, with no administrator",
                    series.to_string()));
    try {
      install_msvc({series, msvc_mirror_from(Variables::inherited())});
    } catch (const Error& error) {
      // The cells that have their tools can still be built.
      if (error.id() != license_refused) report::error(error);
      return;
    }
    std::erase_if(needs, [&](const Need& need) {
      return std::ranges::count(fitting_toolsets(need.request, need.choice), series) > 0;
    });
  }
}

}  // namespace gpuwheel::toolchain
