#include "store/exchange.h"

#include "base/url.h"

namespace gpuwheel::store {

Reply send_once(const HttpRequest& request, const ReadSink& sink) {
  constexpr std::uint64_t limit = 256 * mib;
  std::string body;
  std::uint64_t offset = 0;
  HttpResponse response = http_exchange(request, [&](const HttpResponse& head, std::string_view bytes) {
    if (sink && head.ok())
      sink(offset, bytes);
    else if (body.append(bytes).size() > limit)
      throw Error(fmt::format("the reply of {} is larger than the limit of {}", without_secrets(request.url),
                              format_size(limit)));
    offset += bytes.size();
  });
  return {std::move(response), std::move(body)};
}

void set_body(HttpRequest& request, std::string text) {
  request.body_size = text.size();
  request.body = [text = std::move(text)](std::uint64_t offset, std::span<char> buffer) {
    return text.copy(buffer.data(), buffer.size(), offset);
  };
}

}  // namespace gpuwheel::store
