#include "environment/torch_source.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/url.h"
#include "io/knowledge.h"
#include "io/simple_index.h"
#include "io/uv.h"
#include "io/web.h"
#include "platform/files.h"
#include "wheel/tags.h"

namespace gpuwheel::environment {
namespace {

// uv splits a bare path at its spaces.
std::string file_url(const std::string& place) {
  if (contains(place, "://")) return place;
  const std::string path = Path(place).generic_string();
  return (path.starts_with('/') ? "file://" : "file:///") + percent_encode(path, "/:");
}

// The torch wheels in that place, as far as they can be listed. Sets `source.flat`.
Strings list_torch_files(TorchSource& source) {
  Strings names;
  if (source.place.empty()) return names;
  if (!is_web_url(source.place)) {
    const Path folder = source.place;
    source.flat = is_folder(folder) && !is_file(folder / "torch" / "index.html");
    for (const Path& file : list_folder(source.flat ? folder : folder / "torch"))
      names.push_back(file.filename().string());
    return names;
  }
  try {
    auto files = source.flat ? std::nullopt : read_index(source.place, "torch");
    source.flat = !files;
    if (!files) {
      const Page page = fetch_page(source.place);
      files = parse_index_page(page.response.ok() ? page.body : "", page.url);
      source.flat = page.response.ok();
    }
    for (const IndexFile& file : *files)
      if (!file.yanked) names.push_back(file.name);
  } catch (const Error& error) {
    // Any other refusal may be a login that only uv knows.
    if (error.id() == network_failure || error.id() == untrusted_certificate)
      throw Error(error.what(), error.cause(),
                  "check the connection, or set `torch-index` in [build] to a mirror")
          .with_id(error.id());
  }
  return names;
}

// 10.0.0 of `rocm10.0.0`, and of the nightly `rocm10.0.0a20260801`. Empty for any other label.
Version rocm_release_in(std::string_view label) {
  return consume(label, "rocm") ? Version::leading(label) : Version{};
}

Command install_from(const TorchSource& source, const std::string& requirement, const Path& folder) {
  Command command =
      uv_command({"pip", "install", "--python", folder.string(), "--only-binary", "torch", requirement});
  if (source.place.empty()) return command;
  // In a variable, a password stays out of logs and process lists.
  if (is_web_url(source.place))
    command.variables->set(source.flat ? "UV_FIND_LINKS" : "UV_INDEX", source.place);
  else
    command.argv.insert(command.argv.end(),
                        {source.flat ? "--find-links" : "--index", file_url(source.place)});
  return command;
}

}  // namespace

TorchSource locate_torch(const Cell& cell, TorchSource configured) {
  const std::string backend = cell.backend.to_string();
  if (!configured.place.empty()) {
    configured.place = replace_all(configured.place, "{backend}", backend);
    if (!contains(configured.place, "://"))
      configured.place = std::filesystem::absolute(configured.place).string();
    return configured;
  }
  if (cell.torch().is_nightly()) return {fmt::format("{}/nightly/{}", official_torch_index, backend)};
  const TorchFacts* facts = compatibility().find_torch(cell.torch().release());
  const bool has_backend = facts != nullptr ? facts->default_backend(cell.target) == cell.backend
                                            : cell.target.os == Os::windows && cell.backend.is_cpu();
  if (has_backend && (facts == nullptr || std::ranges::count(facts->not_on_pypi, cell.python()) == 0))
    return {};
  return {fmt::format("{}/{}", official_torch_index, backend)};
}

// Of several backends in one place, an installer takes the one whose label sorts highest.
std::string pinned_torch_version(const Cell& cell, const Strings& wheels) {
  std::set<std::string> labels;
  for (const std::string& file : wheels)
    if (const std::optional<wheel::WheelName> name = wheel::WheelName::parse(file);
        name && name->distribution == "torch" && name->public_version() == cell.torch().to_string() &&
        wheel::fits_python(*name, cell.python()) &&
        (name->platform == "any" || name->platform.starts_with("win") == (cell.target.os == Os::windows)))
      labels.insert(name->local());

  // PyTorch labels a build `rocm7.14`, and AMD `rocm7.14.0` and `rocm7.14.1`.
  Strings fitting;
  for (const std::string& label : labels)
    if (label == cell.backend.to_string() ||
        (cell.backend.is_rocm() && rocm_release_in(label).starts_with(cell.backend.version)))
      fitting.push_back(label);
  if (!fitting.empty())
    return cell.torch().to_string() + "+" + std::ranges::max(fitting, {}, [](const std::string& label) {
             const Version release = rocm_release_in(label);
             return std::tuple(label == "rocm" + release.to_string(), release, label);
           });

  const auto is_other_rocm = [&](const std::string& label) {
    const Version release = rocm_release_in(label);
    return !release.empty() && release.series() != cell.backend.version.series();
  };
  if (cell.backend.is_rocm() && !labels.empty() && std::ranges::all_of(labels, is_other_rocm))
    throw Error(
        fmt::format("the index has no torch {} for {}", cell.torch().to_string(), cell.backend.to_string()),
        "it has that torch for " + printable(join_words({labels.begin(), labels.end()}, "and")),
        "name one of those with --backend, or another torch with --torch")
        .with_id("cuda-torch-mismatch");
  return cell.torch().to_string();
}

Command torch_install(const Cell& cell, TorchSource source, const Path& folder) {
  const std::string version = pinned_torch_version(cell, list_torch_files(source));
  return install_from(source, "torch==" + version, folder);
}

Command torch_extras_install(const std::string& full_version, const Strings& extras, TorchSource source,
                             const Path& folder) {
  list_torch_files(source);  // sets `source.flat`
  return install_from(source, fmt::format("torch[{}]=={}", join(extras, ","), full_version), folder);
}

}  // namespace gpuwheel::environment
