#include "workflow/new_torch.h"

#include <map>
#include <set>

#include "base/url.h"
#include "environment/torch_source.h"
#include "io/knowledge.h"
#include "io/simple_index.h"
#include "model/platform.h"
#include "platform/variables.h"
#include "wheel/name.h"

namespace gpuwheel::workflow {
namespace {

// The builds of one release, on one system or on any.
struct TorchBuilds {
  std::set<Backend> backends;
  std::set<PythonVersion> pythons;
};

struct TorchRelease {
  TorchBuilds all;
  TorchBuilds windows;
};

// Only final releases for x86-64 whose label is a backend, which leaves out `+xpu` and `+cpu.cxx11.abi`.
std::map<Version, TorchRelease> torch_releases_in(const Strings& wheels) {
  std::map<Version, TorchRelease> releases;
  for (const std::string& file : wheels) {
    const std::optional<wheel::WheelName> name = wheel::WheelName::parse(file);
    if (!name || name->distribution != "torch") continue;
    const std::optional<Version> version = Version::parse(name->public_version());
    const std::optional<Backend> backend = Backend::parse(name->local());
    const std::optional<PythonVersion> python = PythonVersion::parse(name->abi);
    const std::optional<Platform> platform =
        Platform::parse(name->platform.substr(0, name->platform.find('.')));
    if (!version || version->size() != 3 || !backend || !python || !platform || platform->cpu != "x86_64")
      continue;
    TorchRelease& release = releases[*version];
    for (TorchBuilds* builds :
         {&release.all, platform->os == Os::windows ? &release.windows : &release.all}) {
      builds->backends.insert(*backend);
      builds->pythons.insert(*python);
    }
  }
  return releases;
}

std::string words_line(std::string_view key, const Strings& words) {
  return words.empty() ? "" : fmt::format("{} = {}\n", key, to_compact_json(join(words, " ")));
}

// `pypi` is left out, because the index does not tell which build the default index has.
std::string builds_lines(const TorchRelease& release) {
  Strings linux_only;
  for (const Backend& backend : release.all.backends)
    if (!backend.is_rocm() && !release.windows.backends.contains(backend))
      linux_only.push_back(backend.to_string());
  for (const PythonVersion& python : release.all.pythons)
    if (!release.windows.pythons.contains(python)) linux_only.push_back(python.to_string());
  return words_line("backends", to_strings(release.all.backends)) +
         words_line("pythons", to_strings(release.all.pythons)) + words_line("linux-only", linux_only) +
         words_line("not-on-pypi", to_strings(release.all.pythons));
}

}  // namespace

std::string new_torch_entries(const Strings& wheels) {
  const std::map<Version, TorchRelease> releases = torch_releases_in(wheels);
  std::map<Version, std::vector<Version>> new_by_series;
  for (const auto& [version, release] : releases) {
    const TorchFacts* known = compatibility().find_torch(version);
    if (version > (known != nullptr ? *known : compatibility().torch.back()).releases.back())
      new_by_series[version.series()].push_back(version);
  }
  std::string text;
  for (const auto& [series, new_releases] : new_by_series) {
    const TorchFacts* known = compatibility().find_torch(series);
    std::vector<Version> all = known != nullptr ? known->releases : std::vector<Version>{};
    append(all, new_releases);
    text += fmt::format("[torch.\"{}\"]\n{}{}\n", series.to_string(), words_line("releases", to_strings(all)),
                        known != nullptr ? "" : builds_lines(releases.at(all.back())));
  }
  return text;
}

Strings list_torch_wheels(const plan::Config& config) {
  plan::Choices choices;
  if (!config.layers.empty()) config.layers.front().apply(choices);
  std::string index = variable("GPUWHEEL_TORCH_INDEX");
  if (index.empty()) index = choices.settings.torch_index;
  if (index.empty()) index = environment::official_torch_index;
  // The folder above those of the backends lists the wheels of them all.
  index = replace_all(index, "/{backend}", "");
  const auto files = is_web_url(index) ? read_index(index, "torch") : std::nullopt;
  if (!files)
    throw Error(fmt::format("cannot find new torch releases at {}", without_secrets(index)),
                "it is no index on the web that lists torch",
                "name one that lists the wheels of all backends with `torch-index` in [build]");
  Strings names;
  for (const IndexFile& file : *files)
    if (!file.yanked) names.push_back(file.name);
  return names;
}

}  // namespace gpuwheel::workflow
