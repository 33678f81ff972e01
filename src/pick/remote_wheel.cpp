#include "pick/remote_wheel.h"

#include "base/url.h"
#include "io/web.h"
#include "io/zip_reader.h"
#include "wheel/dist_info.h"

namespace gpuwheel::pick {
namespace {

// Ends an answer that is longer than its reader wants.
struct TooLong : std::exception {};

// Nothing if the answer is longer than `limit`, or the server wants a login.
std::optional<Page> fetch_up_to(const std::string& url, const HttpHeaders& headers, std::uint64_t limit) {
  std::string body;
  try {
    Page page = fetch_stream(url, headers, [&](const HttpResponse& response, std::string_view bytes) {
      const auto length =
          static_cast<std::uint64_t>(parse_integer(response.header("content-length")).value_or(0));
      if (length > limit || body.append(bytes).size() > limit) throw TooLong();
    });
    if (page.response.status == 404 || page.response.status == 410)
      throw Error(fmt::format("cannot download {}", without_secrets(url)),
                  fmt::format("the server answered {}", page.response.status));
    page.body = std::move(body);
    return page.response.ok() ? std::optional(std::move(page)) : std::nullopt;
  } catch (const TooLong&) {
    return std::nullopt;
  }
}

std::optional<Page> fetch_range(const std::string& url, std::uint64_t start, std::uint64_t length) {
  return fetch_up_to(url, {{"range", fmt::format("bytes={}-{}", start, start + length - 1)}},
                     BlockSource::block_size);
}

class RangeSource : public BlockSource {
 public:
  RangeSource(std::string url, std::uint64_t size) : BlockSource(size), url_(std::move(url)) {}

 private:
  void load(std::uint64_t index, std::string& block) override {
    charge();
    std::optional<Page> page = fetch_range(url_, index * block_size, block_length(index));
    if (!page || page->body.size() != block_length(index)) throw TooLong();
    block = std::move(page->body);
  }

  std::string url_;
};

std::optional<std::string> metadata_by_ranges(const std::string& url) {
  // A suffix range would save this request, but GitHub's servers refuse those.
  const std::optional<Page> first = fetch_range(url, 0, 1);
  if (!first) return std::nullopt;
  const std::string range = first->response.header("content-range");
  const auto size = parse_integer(range.substr(range.rfind('/') + 1));
  if (first->response.status == 206 && !size) return std::nullopt;
  try {
    std::unique_ptr<ByteSource> source = std::make_unique<MemorySource>(first->body);
    if (first->response.status == 206) source = std::make_unique<RangeSource>(first->url, size.value_or(0));
    ZipReader zip(std::move(source));
    return wheel::read_dist_info(zip, "METADATA");
  } catch (const TooLong&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> read_remote_metadata(const IndexFile& file) {
  const Impatience impatience(std::chrono::seconds(10), std::chrono::seconds(60));
  if (file.has_metadata) {
    const std::size_t query = std::min(file.url.find('?'), file.url.size());
    if (Page page = fetch_page(std::string(file.url).insert(query, ".metadata"), {}, 16 * mib);
        page.response.ok())
      return std::move(page.body);
  }
  return metadata_by_ranges(file.url);
}

std::optional<std::string> read_small_wheel(const IndexFile& file, std::uint64_t limit) {
  const Impatience impatience(std::chrono::seconds(10), std::chrono::seconds(120));
  std::optional<Page> page = fetch_up_to(file.url, {}, limit);
  return page ? std::optional(std::move(page->body)) : std::nullopt;
}

}  // namespace gpuwheel::pick
