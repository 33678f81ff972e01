#include "plan/axes.h"

#include <algorithm>

#include "io/knowledge.h"
#include "plan/availability.h"
#include "plan/reader.h"

namespace gpuwheel::plan {
namespace {

[[noreturn]] void refuse_value(std::string_view text, std::string_view kind, std::string_view closest) {
  throw Error::usage(fmt::format("`{}` is no {}", printable(text.substr(0, 100)), kind), "",
                     did_you_mean(closest));
}

std::string read_os(std::string_view text) {
  const std::string name = lower(text);
  if (includes({"windows", "win", "win32", "win64", "win_amd64", "win-64"}, name)) return "windows";
  if (includes({"linux", "linux_x86_64", "linux-64", "manylinux"}, name)) return "linux";
  refuse_value(text, "system that gpuwheel builds for: those are windows and linux",
               nearest(name, {"linux", "windows"}));
}

std::string read_cpu(std::string_view text) {
  const std::string name = replace_all(lower(text), "-", "_");
  if (includes({"x86_64", "amd64", "x64"}, name)) return "x86_64";
  if (includes({"aarch64", "arm64", "arm", "sbsa"}, name)) return "aarch64";
  refuse_value(text, "processor that gpuwheel builds for: those are x86_64 and aarch64",
               nearest(name, {"x86_64", "aarch64"}));
}

std::string read_python(std::string_view text) {
  const std::optional<PythonVersion> python = PythonVersion::parse(text);
  if (python && python->series >= Version{3, 6} && python->series < Version{3, 40} &&
      (!python->free_threaded || python->series >= Version{3, 13}))
    return python->to_string();
  Strings known;
  for (const TorchFacts& torch : compatibility().torch)
    for (const PythonVersion& version : torch.pythons) known.push_back(version.to_string());
  refuse_value(text, "Python version that torch runs on", nearest(text == "3.1" ? "3.10" : text, known));
}

// What follows the numbers of a nightly, a preview or a rebuild: `.dev20261201`, `a0`, `rc1`, `.post2`.
bool is_version_tail(std::string_view tail) {
  while (!tail.empty()) {
    const bool marked = std::ranges::any_of(std::array{".dev", ".post", "rc", "a", "b"},
                                            [&](const char* mark) { return consume(tail, mark); });
    const std::size_t digits = std::min(tail.find_first_not_of("0123456789"), tail.size());
    if (!marked || digits == 0) return false;
    tail.remove_prefix(digits);
  }
  return true;
}

std::string bare_torch(std::string_view text) {
  const std::string lowered = lower(text);
  std::string_view rest = lowered;
  for (const std::string_view prefix : {"pytorch", "torch", "==", "-", " ", "v"}) consume(rest, prefix);
  for (const std::string_view suffix : {".*", ".x"}) consume_suffix(rest, suffix);
  return std::string(rest);
}

std::string read_torch(std::string_view text) {
  std::string bare = bare_torch(text);
  Strings releases;
  for (const TorchFacts& torch : compatibility().torch)
    for (const Version& release : torch.releases) releases.insert(releases.begin(), release.to_string());
  if (bare == "latest" && !releases.empty()) return releases.front();
  if (contains(bare, "+"))
    throw Error::usage(fmt::format("the torch version `{}` has a local part", printable(text)), "",
                       fmt::format("write `{}`, and give `{}` as the backend", bare.substr(0, bare.find('+')),
                                   bare.substr(bare.find('+') + 1)));

  const Version version = Version::leading(bare);
  const TorchFacts* facts = compatibility().find_torch(version);
  const bool plain = Version::parse(bare).has_value();
  if (facts != nullptr && facts->releases.empty()) facts = nullptr;
  if (plain && version.size() == 2) return version.to_string();
  if (plain && version.size() == 3 &&
      (facts == nullptr || may_still_change(version) || std::ranges::count(facts->releases, version) > 0))
    return version.to_string();
  const std::string numbers = version.to_string();
  if (!plain && version.size() == 3 && bare.starts_with(numbers) &&
      is_version_tail(bare.substr(numbers.size())))
    return bare;
  refuse_value(text, "torch release",
               facts != nullptr ? facts->releases.back().to_string() : nearest(bare, releases));
}

std::string newest_release(const std::string& series) {
  const TorchFacts* facts = compatibility().find_torch(Version::leading(series));
  return facts != nullptr ? facts->releases.back().to_string() : series + ".0";
}

std::string read_backend(std::string_view text) {
  const std::optional<Backend> backend = Backend::parse(text);
  const std::vector<CudaFacts>& toolkits = compatibility().cuda;
  if (backend && (!backend->is_cuda() || toolkits.empty())) return backend->to_string();
  // Older than the table is real but dropped; far newer is a typing error.
  if (backend && backend->version.major() <= toolkits.back().version.major() + 2 &&
      (compatibility().find_cuda(backend->version) != nullptr || backend->version > toolkits.back().version ||
       backend->version < toolkits.front().version))
    return backend->to_string();
  Strings known;
  for (const TorchFacts& torch : compatibility().torch)
    for (const Backend& offered : torch.backends) known.insert(known.begin(), offered.to_string());
  const std::string typed = backend ? backend->to_string() : replace_all(lower(text), "cuda", "cu");
  // A bare `cu` is as near to `cpu` as can be, and not what was meant.
  if (typed.starts_with("cu")) std::erase(known, "cpu");
  refuse_value(text, "backend: those are cpu, and CUDA and ROCm releases", nearest(typed, known));
}

std::string read_build_type(std::string_view text) {
  const Strings known{"Release", "Debug", "RelWithDebInfo", "MinSizeRel"};
  std::string closest = nearest(text, known);
  if (lower(closest) != lower(text)) refuse_value(text, "CMake configuration", closest);
  return closest;
}

// `oldest` and each later value that the table has. Pythons with and without the GIL are two such ranges, and
// so are CUDA and ROCm.
Strings values_from(Axis axis, std::string_view text) {
  const std::string oldest = read_value(axis, text);
  if (axis == Axis::os || axis == Axis::cpu || axis == Axis::config || oldest == "cpu")
    throw Error::usage(fmt::format("`>={}` is no range", oldest), "", "leave out the `>=`");
  std::map<Version, std::string> values;
  for (const TorchFacts& torch : compatibility().torch) {
    if (axis == Axis::torch && torch.releases.back() >= Version::leading(oldest))
      values[torch.series] = torch.series.to_string();
    if (const auto least = PythonVersion::parse(oldest); axis == Axis::python)
      for (const PythonVersion& python : torch.pythons)
        if (python.free_threaded == least->free_threaded && python.series >= least->series)
          values[python.series] = python.to_string();
    if (const auto least = Backend::parse(oldest); axis == Axis::backend)
      for (const Backend& backend : torch.backends)
        if (backend.kind == least->kind && backend.version >= least->version)
          values[backend.version] = backend.to_string();
  }
  Strings texts;
  for (const auto& [version, value] : values) texts.push_back(value);
  return texts.empty() ? Strings{oldest} : texts;
}

}  // namespace

std::string_view to_string(Axis axis) {
  constexpr std::array<std::string_view, all_axes.size()> names{"os",    "cpu",     "python",
                                                                "torch", "backend", "config"};
  return names[static_cast<std::size_t>(axis)];
}

std::string read_value(Axis axis, std::string_view text) {
  constexpr std::array readers{read_os, read_cpu, read_python, read_torch, read_backend, read_build_type};
  return readers[static_cast<std::size_t>(axis)](trim(text));
}

void add_values(Axis axis, std::string_view text, Strings& values) {
  Strings items;
  // A space separates too, except after the name in `CUDA 12.8` or `Python 3.12`.
  bool after_name = false;
  for (const std::string& word : split(text, ",; \t")) {
    if (after_name)
      items.back() += " " + word;
    else
      items.push_back(word);
    after_name = includes({"cuda", "rocm", "python", "torch", "pytorch", ">="}, lower(word));
  }
  if (items.empty()) items.emplace_back();
  for (std::string_view item : items)
    for (const std::string& value :
         consume(item, ">=") ? values_from(axis, item) : Strings{read_value(axis, item)})
      if (!includes(values, value)) values.push_back(value);
}

bool is_torch_series(std::string_view value) {
  return Version::parse(value).value_or(Version{}).size() == 2;
}

std::string value_of(const Cell& cell, Axis axis) {
  if (axis == Axis::os) return std::string(to_string(cell.target.os));
  if (axis == Axis::cpu) return cell.target.cpu;
  if (axis == Axis::python) return cell.python().to_string();
  if (axis == Axis::torch) return cell.torch().to_string();
  return axis == Axis::backend ? cell.backend.to_string() : cell.config();
}

void set_value(Cell& cell, Axis axis, const std::string& value) {
  if (axis == Axis::os) cell.target.os = value == "windows" ? Os::windows : Os::linux;
  if (axis == Axis::cpu) cell.target.cpu = value;
  if (axis == Axis::python) cell.wheel().python = PythonVersion::parse(value).value();
  if (axis == Axis::torch)
    cell.wheel().torch = TorchVersion(is_torch_series(value) ? newest_release(value) : value);
  if (axis == Axis::backend) cell.backend = Backend::parse(value).value();
  if (axis == Axis::config) cell.kind = LibraryCell{value};
}

std::string read_pattern(Axis axis, std::string_view text) {
  std::string word = lower(trim(text));
  if (word.find_first_of("*?") != std::string::npos) return word;
  if (axis == Axis::backend) {
    const std::string short_form = replace_all(word, "cuda", "cu");
    const bool major =
        short_form.size() == 4 && short_form.starts_with("cu") && all_digits(short_form.substr(2));
    if (short_form == "cu" || short_form == "rocm" || major) return short_form + "*";
  }
  std::string value = read_value(axis, word);
  return axis == Axis::torch && is_torch_series(value) ? value + ".*" : value;
}

bool value_matches(Axis axis, std::string_view pattern, const Cell& cell) {
  const std::string value = lower(value_of(cell, axis));
  const bool is_prefix = axis == Axis::backend || (axis == Axis::torch && is_torch_series(pattern));
  return glob_match(lower(pattern), value) || (is_prefix && value.starts_with(fmt::format("{}.", pattern)));
}

bool matches_only(std::string_view glob, const Cell& cell) {
  return glob_match(lower(glob), contains(glob, "/") ? cell.project + "/" + cell.id() : cell.id());
}

bool Selector::matches(const Cell& cell) const {
  return std::ranges::all_of(patterns, [&](const auto& entry) {
    return std::ranges::any_of(
        entry.second, [&](const std::string& pattern) { return value_matches(entry.first, pattern, cell); });
  });
}

}  // namespace gpuwheel::plan
