// URLs as people type them and indexes write them, split and resolved by libxml2.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel {

// Each part stays as it was written, percent-encoded or not. Text that is no URL is all `path`.
struct Url {
  std::string scheme{};
  std::string user{};  // name:password
  std::string host{};  // with its port
  std::string path{};
  std::string query{};  // with its `?`
  std::string fragment{};

  static Url parse(std::string_view text);
  std::string host_name() const;
  int port() const;
  std::string origin() const { return scheme + "://" + host; }
  // The last part of the path, decoded.
  std::string file_name() const;
};

bool is_web_url(std::string_view text);
// Where `link` on the page at `base` leads. The user and password go only to the same host.
std::string resolve_url(std::string_view base, std::string_view link);
// For messages and logs: no user, password or query.
std::string without_secrets(std::string_view url);

// Encodes all but letters, digits, `-._~` and `keep`. libxml2's own pair will not do: it stops at a NUL byte,
// and leaves characters such as `@` and `*` plain, which AWS signatures need encoded.
std::string percent_encode(std::string_view text, std::string_view keep = "");
std::string percent_decode(std::string_view text);

}  // namespace gpuwheel
