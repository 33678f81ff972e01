#include "pick/pick.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "inspect/reach.h"
#include "io/knowledge.h"
#include "io/report.h"
#include "io/staged.h"
#include "io/uv.h"
#include "io/web.h"
#include "pick/listing.h"
#include "verify/verify.h"
#include "wheel/dist_info.h"
#include "wheel/label.h"
#include "wheel/metadata.h"
#include "wheel/retag.h"

namespace gpuwheel::pick {
namespace {

bool is_local(const IndexFile& file) {
  return !file.url.empty() && !is_web_url(file.url);
}

// Empty where it cannot be had without the whole download, or at all.
std::string metadata_of(const IndexFile& file) {
  try {
    if (is_local(file)) {
      ZipReader zip(file.url);
      return wheel::read_dist_info(zip, "METADATA");
    }
    if (!file.has_metadata) return {};
    const std::size_t query = std::min(file.url.find('?'), file.url.size());
    const Page page = fetch_page(std::string(file.url).insert(query, ".metadata"), {}, 16 * mib);
    return page.response.ok() ? page.body : "";
  } catch (const Error& error) {
    report::warning(fmt::format("cannot read the metadata of `{}`: {}", file.name, error.message()));
    return {};
  }
}

// Only a wheel on this machine can show its binaries without a download.
std::string content_misfit(const IndexFile& file, const wheel::Label& label, const Wanted& wanted) {
  if (!is_local(file) || (wanted.gpus.empty() && label.backend)) return {};
  inspect::Modules modules;
  try {
    modules = inspect::read_modules(file.url);
  } catch (const Error& error) {
    // Without --gpu, the name decides wherever the content says nothing.
    return wanted.gpus.empty() ? "" : error.message();
  }
  for (const Arch& gpu : wanted.gpus)
    if (inspect::reach_of(modules, gpu).overall() == Cover::none)
      return "it holds no code for the GPU " + gpu.to_string();
  std::string misfit;
  for (const inspect::Module& module : modules) {
    const std::optional<Backend>& runtime = module.needs.runtime;
    if (!runtime || module.needs.torch == inspect::TorchUse::none) continue;
    if (runtime->kind != wanted.backend.kind ||
        (runtime->is_cuda() && runtime->version.major() != wanted.backend.version.major()))
      misfit = fmt::format("its binaries are for {}, not {}", wheel::describe(*runtime),
                           wheel::describe(wanted.backend));
    else
      return {};
  }
  return misfit;
}

Path fetch_wheel(const IndexFile& file, const Path& folder) {
  if (file.url.empty())
    throw Error::usage(fmt::format("cannot install `{}`", file.name),
                       "the list gives its name, but no URL or path");
  if (!is_web_url(file.url)) return file.url;
  report::step(fmt::format("downloading {}", printable(without_secrets(file.url))));
  download({.url = file.url,
            .destination = folder / file.name,
            .sha256 = file.sha256,
            .progress = [](std::uint64_t done, std::uint64_t total) {
              report::status(format_size(done) + (total == 0 ? "" : " of " + format_size(total)));
            }});
  return folder / file.name;
}

// Returns the wheel to install. Many published wheels got their label by renaming, and are mended here.
Path verified_wheel(Path wheel, const Environment& environment, const Path& folder) {
  const verify::Options options{
      .backend = std::nullopt, .gpus = environment.wanted.gpus, .against = environment.python->executable};
  Findings findings = verify::verify_wheel(wheel, options).findings;
  const auto renamed = [](const Finding& finding) {
    return finding.id == "wheel-version-mismatch" && contains(finding.hint, "retag");
  };
  if (std::erase_if(findings, renamed) > 0 && !has_error(findings)) {
    report::note("the wheel was only renamed, so a copy with its label written in is installed");
    wheel = wheel::retag(wheel, {}, folder / "mended");
  }
  for (const Finding& finding : findings)
    if (finding.severity != Severity::note) report::finding(finding);
  if (has_error(findings))
    throw Error(fmt::format("`{}` was not installed", wheel.filename()),
                "it would not work in this environment",
                "build one that does: " + build_command(environment.wanted))
        .with_id(findings.front().id);
  return wheel;
}

// uv must take torch as it is. One that no installer recorded is kept out of the resolution altogether.
std::pair<std::string, std::string> torch_guard(const environment::Torch& torch) {
  for (const Path& path : list_folder(torch.folder.parent_path())) {
    const std::string name = path.filename().string();
    if (std::string_view version = name; consume(version, "torch-") && consume_suffix(version, ".dist-info"))
      return {"--constraints", fmt::format("torch==={}\n", version)};
  }
  return {"--overrides", "torch; sys_platform == 'none'\n"};
}

}  // namespace

Choice pick_wheel(const Strings& places, const Wanted& wanted) {
  std::vector<IndexFile> files;
  for (const std::string& place : places)
    std::ranges::move(list_wheels(place, wanted.project), std::back_inserter(files));
  // A nightly torch counts as the release that it leads to.
  const auto torch = wheel::PackageVersion::parse(Version::leading(wanted.torch).to_string());
  bool torch_is_known = false;
  Choice choice = choose(files, wanted, compatibility(), [&](const IndexFile& file) {
    const wheel::Label label = wheel::Label::parse(wheel::WheelName::of(file.name).local());
    const std::string required =
        label.names_torch() ? "" : wheel::torch_specifiers(wheel::Metadata(metadata_of(file)));
    if (torch && wheel::satisfies(*torch, required) == false)
      return fmt::format("it requires torch{}, not {}", printable(required), wanted.torch);
    torch_is_known = label.names_torch() || contains(required, "==");
    return content_misfit(file, label, wanted);
  });
  choice.torch_is_known = torch_is_known;
  return choice;
}

void install(const IndexFile& file, const Environment& environment) {
  const TemporaryFolder folder;
  const Path wheel = verified_wheel(fetch_wheel(file, folder.path()), environment, folder.path());
  const environment::Python& python = *environment.python;
  const auto [option, line] = torch_guard(*python.torch);
  write_file(folder.path() / "torch.txt", line);
  // uv splits the value of that option at spaces, so the file is named from its own folder.
  Command command = uv_command({"pip", "install", "--python", python.executable.string(), option, "torch.txt",
                                "--reinstall-package", environment.wanted.project, wheel.string()});
  command.folder = folder.path();
  report::step(fmt::format("installing {} into {}", file.name, python.prefix));
  const Captured result = capture(command, std::chrono::hours(2));
  if (result.status != 0)
    throw Error(fmt::format("`{}` was not installed", file.name), std::string(trim(result.err)),
                fmt::format("its requirements must agree with torch {}, which gpuwheel never replaces",
                            python.torch->full_version));
}

}  // namespace gpuwheel::pick
