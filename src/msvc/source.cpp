#include "msvc/source.h"

#include <atomic>

#include "base/url.h"
#include "io/parallel.h"
#include "io/report.h"
#include "io/text_file.h"
#include "io/web.h"

namespace gpuwheel::msvc {
namespace {

constexpr std::size_t downloads_at_once = 4;

std::string total_size(const std::vector<Payload>& payloads) {
  std::uint64_t total = 0;
  for (const Payload& payload : payloads) total += payload.size;
  return format_size(total);
}

}  // namespace

Source::Source(std::string mirror) : mirror_(std::move(mirror)) {
  while (mirror_.ends_with('/')) mirror_.pop_back();
  if (!mirror_.empty() && !is_web_url(mirror_))
    throw Error::usage(fmt::format("`{}` is not a mirror", printable(without_secrets(mirror_))), "",
                       "give an address that starts with https:// or http://");
}

std::string Source::address_of(const std::string& url) const {
  // The SDK's addresses may hold plain spaces.
  return replace_all(mirror_.empty() ? url : mirror_ + Url::parse(url).path, " ", "%20");
}

// No hash is checked: the one that a channel gives for its package list is known to be wrong.
Value Source::read_manifest(const std::string& url) const {
  const std::string address = address_of(url);
  const Page page = fetch_page(address, {}, 128 * mib);
  if (!page.response.ok()) {
    const Error error(fmt::format("cannot download {}", without_secrets(address)),
                      fmt::format("the server answered {}", page.response.status),
                      "try again later, and check the mirror if you have set one");
    throw is_transient_status(page.response.status) ? as_transient(error) : error;
  }
  return parse_json(decode_text(page.body), without_secrets(address));
}

void Source::announce(const std::vector<Payload>& payloads, const std::string& title) const {
  report::step(fmt::format("Downloading {} from {}, {} in all", title,
                           mirror_.empty() ? "Microsoft" : "the mirror", total_size(payloads)));
}

void Source::download(const std::vector<Payload>& payloads, const Path& folder,
                      const std::string& title) const {
  const std::string total = total_size(payloads);
  std::vector<std::atomic<std::uint64_t>> received(payloads.size());
  for_each_parallel(payloads.size(), downloads_at_once, [&](std::size_t i) {
    const auto show = [&](std::uint64_t done, std::uint64_t /*size*/) {
      if (received[i].exchange(done) / mib == done / mib) return;
      std::uint64_t sum = 0;
      for (const std::atomic<std::uint64_t>& bytes : received) sum += bytes;
      report::status(fmt::format("Downloading {}: {} of {}", title, format_size(sum), total));
    };
    gpuwheel::download({.url = address_of(payloads[i].url),
                        .destination = folder / payloads[i].name,
                        .sha256 = payloads[i].sha256,
                        .progress = show});
  });
  report::status("");
}

}  // namespace gpuwheel::msvc
