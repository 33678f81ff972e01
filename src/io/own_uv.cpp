#include "io/own_uv.h"

#include <algorithm>

#include "base/url.h"
#include "io/archive.h"
#include "io/knowledge.h"
#include "io/lock.h"
#include "io/report.h"
#include "io/simple_index.h"
#include "io/staged.h"
#include "io/uv.h"
#include "io/web.h"
#include "model/platform.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

const Value& uv_facts() {
  static const Value facts = load_data("toolchain")["uv"];
  return facts;
}

// The index that uv_command() makes uv read first. Empty when the user has set none.
std::string configured_index() {
  for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"}) {
    const std::string index(trim(variable(name)));
    // uv also takes `NAME=URL`.
    const std::size_t equals = index.find('=');
    if (!index.empty()) return equals < index.find(':') ? index.substr(equals + 1) : index;
  }
  return {};
}

void announce_uv_download(const std::string& source) {
  report::step(fmt::format("Downloading uv {}, which makes Python environments, from {}",
                           uv_facts()["version"].text(), without_secrets(source)));
}

void download_uv_release(const Path& destination) {
  const std::string& releases = uv_facts()["releases"].text();
  announce_uv_download(releases);
  const std::string url =
      fmt::format("{}/{}/{}", releases, uv_facts()["version"].text(),
                  uv_facts()["archives"][Platform{host_os(), host_cpu()}.system()].text());
  const Page checksum = fetch_page(url + ".sha256");
  const Strings words = split(checksum.body, " \r\n");
  if (!checksum.response.ok() || words.empty() || words.front().size() != 64)
    throw Error(fmt::format("{}.sha256 holds no SHA-256", without_secrets(url)));
  download({.url = url, .destination = destination, .sha256 = lower(words.front())});
}

void download_uv_wheel(const std::string& index, const Path& destination) {
  const Value& wheel = uv_facts()["wheels"][Platform{host_os(), host_cpu()}.system()];
  announce_uv_download(index);
  const std::vector<IndexFile> files = read_index(index, "uv").value_or(std::vector<IndexFile>());
  const auto file = std::ranges::find(files, wheel["file"].text(), &IndexFile::name);
  if (file == files.end()) throw Error(fmt::format("the index has no `{}`", wheel["file"].text()));
  download({.url = file->url, .destination = destination, .sha256 = wheel["sha256"].text()});
}

}  // namespace

Path own_uv_path() {
  return gpuwheel_home() / "tools" / ("uv-" + uv_facts()["version"].text()) / program_name("uv");
}

std::string own_uv_version() {
  return uv_facts()["version"].text();
}

std::string why_uv_download_is_forbidden() {
  if (!variable("GPUWHEEL_UV").empty()) return "GPUWHEEL_UV names no program";
  if (trim(variable("GPUWHEEL_INSTALL_TOOLKITS")) == "0")
    return "GPUWHEEL_INSTALL_TOOLKITS=0 forbids a download";
  if (includes({"1", "y", "yes", "t", "true", "on"}, lower(trim(variable("UV_OFFLINE")))))
    return "UV_OFFLINE forbids a download";
  if (const std::string index = configured_index(); !index.empty() && !is_web_url(index))
    return "the package index is no web address to download it from";
  return {};
}

Path download_uv() {
  Path uv = own_uv_path();
  const Path tools = uv.parent_path().parent_path();
  const FileLock lock(tools / ".uv.lock", "the download of uv");
  if (is_executable(uv)) return uv;
  // A fixed name, so that the next try resumes the download.
  const std::string index = configured_index();
  const Path archive = tools / (index.empty() ? ".uv.release" : ".uv.whl");
  try {
    if (index.empty())
      download_uv_release(archive);
    else
      download_uv_wheel(index, archive);
  } catch (const Error& error) {
    throw Error("cannot download uv", error.message(), "try again, or " + std::string(how_to_get_uv))
        .with_id(error.id());
  }
  const TemporaryFolder staged(tools);
  const auto only_uv = [&](const std::string& member) {
    return Path(member).filename() == program_name("uv") ? program_name("uv") : "";
  };
  extract_archive(archive, staged.path(), {.links = false, .rename = only_uv});
  make_executable(staged.path() / uv.filename());
  create_folder(uv.parent_path());
  replace_file(staged.path() / uv.filename(), uv);
  remove_quietly(archive);
  return uv;
}

}  // namespace gpuwheel
