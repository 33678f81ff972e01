#include "store/destination.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"

namespace gpuwheel::store {
namespace {

Error bad_destination(std::string_view text, std::string cause) {
  return Error::usage(fmt::format("`{}` is not a destination", printable(without_secrets(text))),
                      std::move(cause), "give a folder, s3://bucket/prefix or github:owner/repo@tag");
}

bool is_plain_name(std::string_view name) {
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || contains("._-", {&c, 1}); };
  return name.find_first_not_of('.') != std::string_view::npos && std::ranges::all_of(name, allowed);
}

Destination parse_bucket(std::string_view text, std::string_view rest) {
  const Strings parts = split(rest, "/");
  if (parts.empty() || rest.starts_with('/') || !is_plain_name(parts[0]))
    throw bad_destination(text, "a bucket's name has only letters, digits, dots and dashes");
  if (includes(parts, "..") || includes(parts, "."))
    throw bad_destination(text, "installers cannot follow `.` or `..` in a prefix");
  Destination destination{.kind = Destination::Kind::s3, .bucket = parts[0]};
  for (std::size_t i = 1; i < parts.size(); ++i) destination.prefix += parts[i] + "/";
  return destination;
}

Destination parse_release(std::string_view text, std::string_view rest) {
  const std::size_t at = rest.find('@');
  const std::string repository(rest.substr(0, at));
  const Strings names = split(repository, "/");
  if (names.size() != 2 || join(names, "/") != repository || !std::ranges::all_of(names, is_plain_name))
    throw bad_destination(text, "the repository is not of the form owner/repo");
  if (at == std::string_view::npos || at + 1 == rest.size())
    throw bad_destination(text, "it names no release's tag");
  const std::string tag(rest.substr(at + 1));
  if (tag.find_first_of(" ~^:?*[\\") != std::string::npos || contains(tag, "..") || tag.ends_with('.'))
    throw bad_destination(text, "git does not allow that name for a tag");
  return {.kind = Destination::Kind::github, .repository = repository, .tag = tag};
}

bool names_pypi(const std::string& lowered) {
  return includes({"pypi", "testpypi", "test-pypi"}, lowered) || lowered.starts_with("pypi:") ||
         (is_web_url(lowered) && includes(split(Url::parse(lowered).host, "."), "pypi"));
}

// `me@host:/srv` or `host:wheels`, as for scp, but not `C:\wheels`.
bool names_other_machine(std::string_view text) {
  const std::size_t colon = text.find(':');
  return colon < text.find_first_of("/\\") && colon != 1;
}

}  // namespace

Destination Destination::parse(std::string_view text) {
  if (trim(text).empty()) throw bad_destination(text, "it is empty");
  if (printable(text) != text) throw bad_destination(text, "it holds a control character");
  const std::string lowered = lower(text);
  if (lowered.starts_with("s3://")) return parse_bucket(text, text.substr(5));
  if (lowered.starts_with("github:")) return parse_release(text, text.substr(7));
  // A mistyped address must not become a folder of that name.
  if (names_pypi(lowered))
    throw Error::usage(
        "gpuwheel does not upload to PyPI", "that is the job of `uv publish` or `twine upload`",
        "PyPI needs wheels without a label and with a manylinux tag: build with label = \"\" and "
        "glibc = \"torch\". For a folder of this name, write ./ before it");
  if (lowered.starts_with("github.com/") || Url::parse(lowered).host == "github.com")
    throw bad_destination(text, "a release is named by its repository and tag, not by its web address");
  if (contains(text, "://") || lowered.starts_with("s3:"))
    throw bad_destination(text, "for a store like S3, set AWS_ENDPOINT_URL to its address and use s3://");
  if (names_other_machine(text))
    throw bad_destination(text,
                          "gpuwheel does not copy to other machines: publish to a folder, and send that");
  return {.folder = Path(text)};
}

std::string Destination::to_string() const {
  if (kind == Kind::s3) return fmt::format("s3://{}/{}", bucket, prefix);
  return kind == Kind::github ? fmt::format("github:{}@{}", repository, tag) : folder.string();
}

std::string last_part(std::string_view key) {
  return std::string(key.substr(key.rfind('/') + 1));
}

}  // namespace gpuwheel::store
