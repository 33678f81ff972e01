#include "platform/http.h"

#include "base/error.h"
#include "base/url.h"

namespace gpuwheel {

void add_header_line(HttpHeaders& headers, std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return;
  std::string& value = headers[lower(trim(line.substr(0, colon)))];
  value.append(value.empty() ? "" : ", ").append(trim(line.substr(colon + 1)));
}

void check_request(const HttpRequest& request) {
  if (!is_web_url(request.url))
    throw Error::usage(fmt::format("`{}` is not an http or https address", without_secrets(request.url)));
  for (const auto& [name, value] : request.headers)
    if ((name + value).find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      throw Error::usage(fmt::format("cannot send the header `{}`", name), "it holds a line break");
}

}  // namespace gpuwheel
