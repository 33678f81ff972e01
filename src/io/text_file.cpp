#include "io/text_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/unicode.h"
#include "platform/code_page.h"
#include "platform/files.h"

namespace gpuwheel {
namespace {

std::string from_windows_1252(std::string_view bytes) {
  constexpr std::string_view unassigned = "\x81\x8d\x8f\x90\x9d";
  std::string assigned(bytes);
  std::ranges::replace_if(assigned, [&](char c) { return contains(unassigned, {&c, 1}); }, '?');
  std::optional<std::string> text = from_code_page(assigned, 1252);
  if (!text)
    throw Error("cannot read Windows-1252", "this system's iconv lacks it", "install glibc's gconv modules");
  return std::move(*text);
}

std::string to_utf8(std::string_view bytes) {
  if (consume(bytes, "\xff\xfe")) return utf16_to_utf8(bytes);
  if (consume(bytes, "\xfe\xff")) return utf16_to_utf8(bytes, true);
  if (bytes.size() >= 2 && bytes.size() % 2 == 0 && (bytes[0] == '\0') != (bytes[1] == '\0'))
    return utf16_to_utf8(bytes, bytes[0] == '\0');
  consume(bytes, "\xef\xbb\xbf");
  return is_utf8(bytes) ? std::string(bytes) : from_windows_1252(bytes);
}

}  // namespace

std::string read_file(const Path& path, std::uint64_t limit) {
  const FileStatus status = status_of(path);
  const auto refuse = [&](const std::string& cause) {
    return Error::usage(fmt::format("cannot read `{}`", path), cause);
  };
  if (status.kind == FileStatus::Kind::missing) throw refuse("there is no such file");
  if (status.kind == FileStatus::Kind::folder) throw refuse("it is a folder");
  File file(path);
  return read_to_end(file, limit);
}

std::string read_to_end(File& file, std::uint64_t limit) {
  const std::uint64_t size = status_of(file.path()).size;
  std::string bytes;
  // Pipes and the files of /proc report no size.
  for (std::size_t used = 0;;) {
    if (std::max<std::uint64_t>(used, size) > limit)
      throw Error::usage(fmt::format("cannot read `{}`", file.path()),
                         fmt::format("it is larger than the limit of {}", format_size(limit)));
    if (used == bytes.size()) bytes.resize(std::max<std::uint64_t>(size + 1, 2 * used + 4096));
    const std::size_t count = file.read(std::span(bytes).subspan(used));
    used += count;
    if (count == 0) {
      bytes.resize(used);
      return bytes;
    }
  }
}

std::string decode_text(std::string_view bytes) {
  // Text-mode output of text that already had CRLF gives CR CR LF.
  std::string text = replace_all(replace_all(to_utf8(bytes), "\r\r\n", "\n"), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  // `copy` in cmd.exe ends a file with Ctrl-Z.
  if (text.ends_with('\x1a')) text.pop_back();
  return text;
}

std::string read_text(const Path& path, std::uint64_t limit) {
  return decode_text(read_file(path, limit));
}

Value read_json(const Path& path) {
  return parse_json(read_text(path), path.string());
}

Value read_toml(const Path& path) {
  return parse_toml(read_text(path, 4 * mib), path.string());
}

}  // namespace gpuwheel
