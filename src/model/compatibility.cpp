#include "model/compatibility.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace gpuwheel {
namespace {

template <typename Fact>
Fact read_fact(const std::string& text, int line) {
  if (const std::optional<Fact> fact = Fact::parse(text)) return *fact;
  throw Error::usage(fmt::format("compatibility.toml:{}: cannot read `{}`", line, text), "",
                     "correct or remove the file of that name under data/ in gpuwheel's home");
}

// Each string may hold several items, separated by spaces.
template <typename Fact>
std::vector<Fact> read_facts(const Value& list) {
  std::vector<Fact> facts;
  for (const std::string& word : split(join(list.strings(), " "), " "))
    facts.push_back(read_fact<Fact>(word, list.line()));
  return facts;
}

TorchFacts read_torch(const std::string& series, const Value& entry) {
  TorchFacts facts{.series = read_fact<Version>(series, entry.line()),
                   .releases = read_facts<Version>(entry["releases"]),
                   .backends = read_facts<Backend>(entry["backends"]),
                   .pythons = read_facts<PythonVersion>(entry["pythons"]),
                   .pypi = Backend::parse(entry["pypi"].text()).value_or(Backend{}),
                   .not_on_pypi = read_facts<PythonVersion>(entry["not-on-pypi"]),
                   .unconfirmed_backends = read_facts<Backend>(entry["unconfirmed"]),
                   .table = entry};
  if (facts.releases.empty()) facts.releases = {read_fact<Version>(series + ".0", entry.line())};
  const Strings linux_only = split(entry["linux-only"].text(), " ");
  for (const Backend& backend : facts.backends)
    if (!backend.is_rocm() && !includes(linux_only, backend.to_string()))
      facts.windows_backends.push_back(backend);
  for (const PythonVersion& python : facts.pythons)
    if (!includes(linux_only, python.to_string())) facts.windows_pythons.push_back(python);
  return facts;
}

CudaFacts read_cuda(const std::string& version, const Value& entry) {
  const auto number = [&](std::string_view key) { return static_cast<int>(entry[key].integer()); };
  return {.version = read_fact<Version>(version, entry.line()),
          .targets = read_facts<Arch>(entry["targets"]),
          .max_gcc = number("max-gcc"),
          .max_clang = number("max-clang"),
          .min_msc_ver = number("min-msc-ver"),
          .max_msc_ver = number("max-msc-ver"),
          .linux_driver = Version::leading(entry["linux-driver"].text()),
          .windows_driver = Version::leading(entry["windows-driver"].text())};
}

AmdWindowsFacts read_amd_windows(const std::string& backend, const Value& entry) {
  return {.backend = read_fact<Backend>(backend, entry.line()),
          .torch = read_facts<Version>(entry["torch"]),
          .pythons = read_facts<PythonVersion>(entry["pythons"]),
          .archs = read_facts<Arch>(entry["archs"]),
          .index = entry["index"].text(),
          .links = entry["links"].text(),
          .confirmed = entry["confirmed"].boolean(true)};
}

// The entry of [torch-archs] in force for `torch`: the last at or before it, else the first after it.
Archs archs_in_force(const Value& table, const Version& torch, std::string_view key) {
  std::map<Version, const Value*> entries;
  for (const auto& [series, entry] : table["torch-archs"].members())
    if (!read_facts<Arch>(entry[key]).empty()) entries[Version::leading(series)] = &entry[key];
  if (entries.empty()) return {};
  const auto after = entries.upper_bound(torch.series());
  return read_facts<Arch>(*(after == entries.begin() ? after : std::prev(after))->second);
}

}  // namespace

std::vector<PythonVersion> TorchFacts::pythons_of(const Version& release, Os os) const {
  std::vector<PythonVersion> offered = pythons_on(os);
  std::erase_if(offered, [&](const PythonVersion& python) {
    const Version last = Version::leading(table["last-release"][python.to_string()].text());
    return !last.empty() && release > last;
  });
  return offered;
}

std::vector<Backend> TorchFacts::backends_for(const Platform& target) const {
  std::vector<Backend> offered = backends_on(target.os);
  if (target.cpu == "x86_64") return offered;
  if (!table[target.cpu].is_null()) return read_facts<Backend>(table[target.cpu]);
  std::erase_if(offered, [](const Backend& backend) { return backend.is_rocm(); });
  return offered;
}

Backend TorchFacts::default_backend(const Platform& target) const {
  if (target.os == Os::windows) return {};
  return Backend::parse(table[target.cpu + "-pypi"].text()).value_or(pypi);
}

Compatibility Compatibility::from(const Value& data) {
  Compatibility facts{.table = data};
  for (const auto& [series, entry] : data["torch"].members())
    facts.torch.push_back(read_torch(series, entry));
  for (const auto& [version, entry] : data["cuda"].members()) facts.cuda.push_back(read_cuda(version, entry));
  for (const auto& [backend, entry] : data["amd-windows"].members())
    facts.amd_windows.push_back(read_amd_windows(backend, entry));
  std::ranges::sort(facts.torch, {}, &TorchFacts::series);
  std::ranges::sort(facts.cuda, {}, &CudaFacts::version);
  return facts;
}

const TorchFacts* Compatibility::find_torch(const Version& version) const {
  const auto found = std::ranges::find(torch, version.series(), &TorchFacts::series);
  return found == torch.end() ? nullptr : &*found;
}

const CudaFacts* Compatibility::find_cuda(const Version& version) const {
  const auto found = std::ranges::find(cuda, version.series(), &CudaFacts::version);
  return found == cuda.end() ? nullptr : &*found;
}

Archs Compatibility::official_archs(const Version& torch_version, const Backend& backend,
                                    std::string_view cpu) const {
  if (backend.is_cpu()) return {};
  if (backend.is_rocm()) return archs_in_force(table, torch_version, "rocm");
  const std::string prefix = cpu == "x86_64" ? "" : fmt::format("{}-", cpu);
  for (const std::string& key : {backend.to_string(), fmt::format("cu{}", backend.version.major())})
    if (Archs archs = archs_in_force(table, torch_version, prefix + key); !archs.empty()) return archs;
  return archs_in_force(table, torch_version, prefix + "cuda");
}

Archs Compatibility::accepted_archs(const Version& torch_version) const {
  return archs_in_force(table, torch_version, "accepts");
}

bool Compatibility::official_cxx11abi(const Version& torch_version, const Backend& backend, Os os) const {
  // The flag means nothing on Windows, where it turned true when torch made it a constant.
  if (os == Os::windows) return torch_version.series() > Version{2, 7};
  const TorchFacts* facts = find_torch(torch_version);
  if (facts == nullptr || facts->table["old-string-abi"].is_null())
    return torch_version.series() > Version{2, 6};
  return !includes(split(facts->table["old-string-abi"].text(), " "), backend.to_string());
}

// torch moved to the newer string and to manylinux_2_28 in one step.
Version Compatibility::official_glibc(const Version& torch_version, const Backend& backend) const {
  return official_cxx11abi(torch_version, backend, Os::linux) ? Version{2, 28} : Version{2, 17};
}

}  // namespace gpuwheel
