// What can Python import from the wheel?
#include <algorithm>
#include <set>

#include "io/simple_index.h"
#include "verify/checks.h"
#include "wheel/dist_info.h"

namespace gpuwheel::verify {
namespace {

// find_packages() sweeps these into many wheels, and no user imports them.
constexpr std::string_view stray_packages =
    "test tests test_* *_test *_tests testing conftest bench* doc docs demo demos example examples sample "
    "samples "
    "script scripts tools build setup main __main__ third_party csrc";

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

// The outermost packages, below any namespace packages, and the modules at the top. Each as a path.
Strings outermost_packages(const Strings& python_files) {
  std::set<std::string> packages;
  for (std::string_view file : python_files)
    if (consume_suffix(file, "/__init__.py") || (!contains(file, "/") && consume_suffix(file, ".py")))
      packages.emplace(file);
  Strings outermost;
  for (const std::string& package : packages) {
    bool is_inner = false;
    for (std::size_t at = package.find('/'); at != std::string::npos && !is_inner;
         at = package.find('/', at + 1))
      is_inner = packages.contains(package.substr(0, at));
    if (!is_inner && std::ranges::all_of(split(package, "/"), is_identifier)) outermost.push_back(package);
  }
  return outermost;
}

}  // namespace

Strings packages_of(const Contents& contents) {
  const std::string project = normal_project_name(contents.name.distribution);
  Strings main;
  Strings others;
  for (const std::string& folder : outermost_packages(contents.python_files)) {
    const std::string name = replace_all(folder, "/", ".");
    const bool is_stray = std::ranges::any_of(
        split(folder, "/"), [](const std::string& part) { return matches_any(lower(part), stray_packages); });
    const auto holds_binary = [&] {
      return std::ranges::any_of(contents.modules, [&](const inspect::Module& module) {
        return module.is_loaded() && wheel::installed_name(module.path).starts_with(folder + "/");
      });
    };
    if (normal_project_name(name) == project || (!is_stray && holds_binary()))
      main.push_back(name);
    else if (!is_stray)
      others.push_back(name);
  }
  return main.empty() ? others : main;
}

// A library without any PyInit_ function is no fault: torch.ops.load_library and ctypes need none.
Findings check_module_names(const Contents& contents, const Options& options) {
  Findings findings;
  for (const inspect::Module& module : contents.modules) {
    const std::string file = module.file_name();
    if (module.linkage.role != binary::Linkage::Role::library || module.python_modules.empty() ||
        includes(module.python_modules, file.substr(0, file.find('.'))))
      continue;
    if (!is_extension_module(module) && (file.starts_with("lib") || !file.ends_with(".so"))) continue;
    const bool is_linked = std::ranges::any_of(
        contents.modules, [&](const inspect::Module& other) { return includes(other.linkage.needed, file); });
    const std::string message = fmt::format("`{}` cannot be imported: it defines a module named {}",
                                            printable(module.path), some_of(module.python_modules));
    if (contents.loads_by_path || is_linked)
      findings.push_back({"module-name-mismatch", Severity::note, message,
                          "the package loads libraries by their paths, which needs no import"});
    else
      findings.push_back({"module-name-mismatch", error_if_strict(options), message,
                          "give PYBIND11_MODULE the name of the file, or TORCH_EXTENSION_NAME"});
  }
  return findings;
}

}  // namespace gpuwheel::verify
