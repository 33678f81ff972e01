// CUDA from NVIDIA's redistributable archives: a manifest for each release, an archive for each component.
#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.h"
#include "io/archive.h"
#include "io/report.h"
#include "io/text_file.h"
#include "io/web.h"
#include "model/platform.h"
#include "platform/files.h"
#include "toolchain/facts.h"
#include "toolchain/install.h"

namespace gpuwheel::toolchain {
namespace {

constexpr std::size_t downloads_at_once = 4;

struct ArchiveToFetch {
  std::string component;
  std::string relative_path;
  std::string sha256;
  std::uint64_t size = 0;
};

const Value& archive_facts() {
  return toolchain_facts()["cuda"]["archives"];
}

// There is no list of releases to read, only the manifests themselves.
Value fetch_manifest(const std::string& base, const Version& version) {
  Strings releases = archive_facts()["releases"][version.to_string()].strings();
  for (int update = 3; update >= 0; --update)
    if (const std::string release = fmt::format("{}.{}", version.to_string(), update);
        !includes(releases, release))
      releases.push_back(release);
  for (const std::string& release : releases) {
    const std::string name = fmt::format("redistrib_{}.json", release);
    const Page page = fetch_page(fmt::format("{}/{}", base, name), {}, 16 * mib);
    if (page.response.ok()) return parse_json(decode_text(page.body), name);
    if (page.response.status != 403 && page.response.status != 404)
      throw Error(fmt::format("cannot download `{}`", name),
                  fmt::format("the server answered {}", page.response.status));
  }
  throw Error(fmt::format("cannot find a manifest for CUDA {}", version.to_string()),
              fmt::format("the server has none for {}", join_words(releases, "or")),
              "check the version, and the mirror if you have set one");
}

// The path's last part becomes a file name here, and the whole a part of the URL.
bool is_plain_relative_path(std::string_view path) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("-_./+", {&c, 1}); };
  return !path.empty() && std::ranges::all_of(path, plain) && !contains(path, "..") &&
         !path.starts_with('/') && !path.ends_with('/');
}

Path downloaded_file(const Path& downloads, const ArchiveToFetch& archive) {
  return downloads / Path(archive.relative_path).filename();
}

void download_archives(const std::string& base, const std::vector<ArchiveToFetch>& archives,
                       const Path& downloads, std::uint64_t total) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::atomic<std::uint64_t>> received(archives.size());
  const auto work = [&] {
    for (std::size_t i = next++; i < archives.size(); i = next++)
      download({.url = fmt::format("{}/{}", base, archives[i].relative_path),
                .destination = downloaded_file(downloads, archives[i]),
                .sha256 = archives[i].sha256,
                .progress = [&](std::uint64_t done, std::uint64_t /*size*/) { received[i] = done; }});
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(downloads_at_once, archives.size()))
    workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      std::uint64_t done = 0;
      for (const std::atomic<std::uint64_t>& bytes : received) done += bytes;
      report::status(fmt::format("Downloading CUDA: {} of {}", format_size(done), format_size(total)));
    }
    worker.get();
  }
  report::status("");
}

// Largest first. Throws when an archive cannot be trusted.
std::vector<ArchiveToFetch> archives_in(const Value& manifest, const InstallRequest& request, Os os) {
  Strings components = words_of(archive_facts()["compiler"]);
  Strings required = words_of(archive_facts()["required"]);
  Strings more = request.with_libraries ? words_of(archive_facts()["libraries"]) : Strings{};
  for (const std::string& library : request.cuda_libraries) {
    more.push_back(toolchain_facts()["cuda"]["libraries"][library]["archive"].text());
    required.push_back(more.back());
  }
  for (const std::string& component : more)
    if (!includes(components, component)) components.push_back(component);

  const std::string platform = archive_facts()["platforms"][Platform{os, host_cpu()}.system()].text();
  const std::string subject =
      fmt::format("cannot use the manifest of CUDA {}", request.backend.version.to_string());
  std::vector<ArchiveToFetch> archives;
  for (const std::string& component : components) {
    const Value& entry = manifest[component][platform];
    if (entry.is_null() && includes(required, component))
      throw Error(subject, fmt::format("it has no `{}` for {}", component, platform));
    if (entry.is_null()) continue;
    const ArchiveToFetch archive{component, entry["relative_path"].text(), lower(entry["sha256"].text()),
                                 static_cast<std::uint64_t>(parse_integer(entry["size"].text()).value_or(0))};
    if (!is_plain_relative_path(archive.relative_path))
      throw Error(subject, fmt::format("`{}` is not a plain path", printable(archive.relative_path)))
          .with_id("unsafe-path");
    if (archive.sha256.size() != 64)
      throw Error(subject, fmt::format("it has no SHA-256 for `{}`", component));
    archives.push_back(archive);
  }
  std::ranges::stable_sort(archives, std::greater{}, &ArchiveToFetch::size);
  return archives;
}

}  // namespace

void install_cuda_archives(const InstallRequest& request, const Path& downloads, const Path& root) {
  std::string base = request.mirror.empty() ? archive_facts()["url"].text() : request.mirror;
  while (base.ends_with('/')) base.pop_back();
  const std::vector<ArchiveToFetch> archives =
      archives_in(fetch_manifest(base, request.backend.version), request, host_os());
  Strings names;
  std::uint64_t total = 0;
  for (const ArchiveToFetch& archive : archives) {
    names.push_back(archive.component);
    total += archive.size;
  }
  report::step(fmt::format("Downloading CUDA {} from {}, {} in all: {}", request.backend.version.to_string(),
                           request.mirror.empty() ? "NVIDIA, under its licence" : "the mirror",
                           format_size(total), join(names, ", ")));
  create_folder(downloads);
  download_archives(base, archives, downloads, total);
  for (const ArchiveToFetch& archive : archives) {
    report::status("Unpacking " + archive.component);
    extract_archive(downloaded_file(downloads, archive), root, {.strip = 1});
  }
}

}  // namespace gpuwheel::toolchain
