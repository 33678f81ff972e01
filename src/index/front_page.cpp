#include <algorithm>
#include <set>

#include "base/embedded.h"
#include "environment/managed.h"
#include "index/pages.h"
#include "io/knowledge.h"
#include "wheel/package_version.h"
#include "wheel/tags.h"

namespace gpuwheel::index {
namespace {

// The wheel's platforms as a person calls them, each with its system if that is Linux or Windows.
std::map<std::string, std::optional<Os>> systems_of(const wheel::WheelName& name) {
  if (name.platform == "any") return {{"Linux", Os::linux}, {"Windows", Os::windows}};
  std::map<std::string, std::optional<Os>> systems;
  for (const std::string& tag : split(name.platform, ".")) {
    const std::optional<Platform> platform = Platform::parse(tag);
    if (!platform || platform->musl || platform->cpu != "x86_64")
      systems[tag] = std::nullopt;
    else
      systems[platform->os == Os::windows ? "Windows" : "Linux"] = platform->os;
  }
  return systems;
}

// An abi3 wheel fits many Pythons, of which only those count that its torch exists for.
Strings pythons_of(const Entry& entry, Os os) {
  if (const auto exact = PythonVersion::parse(entry.name.abi)) return {exact->to_string()};
  const TorchFacts* own = compatibility().find_torch(Version::leading(entry.variant.torch));
  std::set<PythonVersion> fitting;
  for (const TorchFacts& facts : compatibility().torch)
    for (const PythonVersion& python : facts.pythons_on(os))
      if ((own == nullptr || own == &facts) && wheel::fits_python(entry.name, python)) fitting.insert(python);
  return fitting.empty() ? Strings{entry.name.python} : to_strings(fitting);
}

// Empty for the default index. Null when torch's makers are not known to offer that build.
Value torch_index_of(const Variant& variant, std::optional<Os> os, const std::string& python) {
  const TorchFacts* facts = compatibility().find_torch(Version::leading(variant.torch));
  const std::optional<Backend> backend = Backend::parse(variant.backend);
  if (!os || facts == nullptr || !backend || std::ranges::count(facts->backends_on(*os), *backend) == 0)
    return {};
  const WheelCell wheel{PythonVersion::parse(python).value_or(PythonVersion{}), TorchVersion(variant.torch)};
  return environment::locate_torch({.target = {*os}, .backend = *backend, .kind = wheel}, {}).place;
}

// Releases before pre-releases, and the newest first.
bool is_offered_before(const Entry* a, const Entry* b) {
  const wheel::PackageVersion first = *wheel::PackageVersion::parse(a->name.version);
  const wheel::PackageVersion second = *wheel::PackageVersion::parse(b->name.version);
  if (first.is_prerelease() != second.is_prerelease()) return second.is_prerelease();
  return std::is_gt(first.compare_public(second));
}

Value choices_of(const Entries& entries) {
  std::vector<const Entry*> offered;
  for (const Entry& entry : entries)
    if (!entry.yanked) offered.push_back(&entry);
  std::ranges::stable_sort(offered, is_offered_before);
  Value choices = Value::array();
  for (const Entry* entry : offered) {
    for (const auto& [system, os] : systems_of(entry->name)) {
      // The default index lacks torch for some Pythons, so the index is told for each.
      const Strings pythons = pythons_of(*entry, os.value_or(Os::linux));
      Value torch_indexes = Value::array();
      for (const std::string& python : pythons)
        torch_indexes.push(torch_index_of(entry->variant, os, python));
      choices.push(Value::table({{"project", entry->project()},
                                 {"system", system},
                                 {"python", pythons},
                                 {"torch", entry->variant.torch},
                                 {"backend", entry->variant.backend},
                                 {"version", entry->name.version},
                                 {"link", entry->link},
                                 {"size", entry->size},
                                 {"folder", entry->variant.folder()},
                                 {"torchIndexes", torch_indexes}}));
    }
  }
  return choices;
}

}  // namespace

std::string render_front_page(const Entries& entries) {
  std::set<std::string> folders;
  for (const Entry& entry : entries) folders.insert(entry.variant.folder());
  std::string list;
  for (const std::string& folder : folders)
    list += fmt::format("<li><a href=\"{0}index.html\">{0}</a></li>\n", escape_html(folder));
  // Inside a script element only `<` can end the data early.
  const std::string choices = replace_all(to_compact_json(choices_of(entries)), "<", "\\u003c");
  return replace_all(replace_all(embedded_file("index/front.html.in"), "@INDEXES@", list), "@CHOICES@",
                     choices);
}

}  // namespace gpuwheel::index
