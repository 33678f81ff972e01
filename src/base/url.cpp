#include "base/url.h"

#include <libxml/uri.h>

#include <charconv>
#include <memory>

#include "base/secrets.h"

namespace gpuwheel {
namespace {

// libxml2 reads only what RFC 3986 allows, while people and indexes also write spaces, other scripts, a bare
// `%` and a password with `@`. So libxml2 gets all but the delimiters encoded, also what is encoded already.
// Decoding its results once gives each part back as it was written.
std::string encode_all_but_delimiters(std::string_view url) {
  const std::size_t fragment = url.find('#');
  if (fragment != std::string_view::npos)
    return encode_all_but_delimiters(url.substr(0, fragment)) + "#" +
           percent_encode(url.substr(fragment + 1));
  const std::size_t colon = url.find("://");
  if (colon >= url.find_first_of("/?")) return percent_encode(url, "/?");
  return percent_encode(url.substr(0, colon), "+") + ":" + percent_encode(url.substr(colon + 1), "/?");
}

std::string uri_part(const char* part) {
  return part == nullptr ? "" : part;
}

// The path, query and fragment that `link`, which names no host, leads to from `page`.
Url resolve_path(const Url& page, std::string_view link) {
  // The real host stays out, because libxml2 writes a host back without encoding it again.
  const std::string base = encode_all_but_delimiters("http://host" + page.path + page.query);
  const std::string reference = encode_all_but_delimiters(link);
  const std::unique_ptr<xmlChar, xmlFreeFunc> resolved(
      xmlBuildURI(reinterpret_cast<const xmlChar*>(reference.c_str()),
                  reinterpret_cast<const xmlChar*>(base.c_str())),
      xmlFree);
  Url url = Url::parse(percent_decode(uri_part(reinterpret_cast<const char*>(resolved.get()))));
  // xmlBuildURI leaves the dot segments in a link that begins with a slash.
  xmlNormalizeURIPath(url.path.data());
  url.path = url.path.starts_with('/') ? url.path.substr(0, url.path.find('\0')) : "/";
  return url;
}

std::size_t port_colon(std::string_view host) {
  return host.ends_with(']') ? std::string_view::npos : host.rfind(':');
}

}  // namespace

Url Url::parse(std::string_view text) {
  const std::unique_ptr<xmlURI, decltype(&xmlFreeURI)> uri(
      xmlParseURI(encode_all_but_delimiters(text).c_str()), xmlFreeURI);
  if (!uri) return {.path = std::string(text)};
  Url url{.scheme = lower(uri_part(uri->scheme)),
          .host = uri_part(uri->server),
          .path = uri_part(uri->path),
          .query = uri->query_raw == nullptr ? "" : "?" + percent_decode(uri->query_raw),
          .fragment = uri_part(uri->fragment)};
  // As in browsers and pip, the last `@` ends the password.
  if (const std::size_t at = url.host.rfind('@'); at != std::string::npos) {
    url.user = url.host.substr(0, at);
    url.host.erase(0, at + 1);
  }
  if (url.path.empty() && !url.scheme.empty()) url.path = "/";
  return url;
}

std::string Url::host_name() const {
  return host.substr(0, port_colon(host));
}

int Url::port() const {
  const std::size_t colon = port_colon(host);
  if (colon == std::string::npos) return scheme == "https" ? 443 : 80;
  return static_cast<int>(parse_integer(host.substr(colon + 1)).value_or(0));
}

std::string Url::file_name() const {
  return percent_decode(path.substr(path.rfind('/') + 1));
}

bool is_web_url(std::string_view text) {
  const Url url = Url::parse(text);
  return (url.scheme == "http" || url.scheme == "https") && !url.host.empty();
}

std::string resolve_url(std::string_view base, std::string_view link) {
  const Url page = Url::parse(base);
  Url url = Url::parse(link.starts_with("//") ? fmt::format("{}:{}", page.scheme, link) : std::string(link));
  if (url.scheme.empty()) {
    url = resolve_path(page, link);
    url.scheme = page.scheme;
    url.host = page.host;
  }
  if (url.user.empty() && url.origin() == page.origin()) url.user = page.user;
  return fmt::format("{}://{}{}{}{}{}{}{}", url.scheme, url.user, url.user.empty() ? "" : "@", url.host,
                     replace_all(url.path, " ", "%20"), url.query, url.fragment.empty() ? "" : "#",
                     url.fragment);
}

std::string without_secrets(std::string_view url) {
  const Url parts = Url::parse(url);
  return parts.scheme.empty() ? mask_urls(url) : parts.origin() + parts.path;
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c) || contains("-._~", {&c, 1}) || contains(keep, {&c, 1}))
      encoded += c;
    else
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escape = text.size() >= 3 && text[0] == '%' &&
                        std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

}  // namespace gpuwheel
