#include "explain/lines.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "explain/escapes.h"
#include "platform/code_page.h"

namespace gpuwheel::explain {
namespace {

constexpr std::size_t block_bytes = 256 * kib;
constexpr std::size_t piece_overlap = 512;

enum class Encoding { bytes, escaped, utf16le, utf16be };

void refuse_binary(std::string_view start) {
  constexpr std::array<std::string_view, 5> archives{"PK\x03\x04", "\x1f\x8b", "7z\xbc\xaf", "\3757zXZ",
                                                     "\x28\xb5\x2f\xfd"};
  constexpr std::array<std::string_view, 4> others{"\177ELF", "MZ\x90", "\x89PNG", "\xff\xd8\xff"};
  const auto begins = [&](std::string_view magic) { return start.starts_with(magic); };
  if (std::ranges::any_of(archives, begins))
    throw Error::usage("cannot read the log", "it is an archive or compressed",
                       "unpack it, and name the text file");
  if (std::ranges::any_of(others, begins))
    throw Error::usage("cannot read the log", "it is a program or a picture, not text",
                       "save the build's output as text");
}

// Takes the byte-order mark off `start`.
Encoding detect_encoding(std::string_view& start) {
  refuse_binary(start);
  if (consume(start, "\xff\xfe")) return Encoding::utf16le;
  if (consume(start, "\xfe\xff")) return Encoding::utf16be;
  consume(start, "\xef\xbb\xbf");
  const std::size_t sample = std::min<std::size_t>(start.size(), 512);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < sample; ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (zeros[1] > sample / 4 && zeros[0] < sample / 16 + 1) return Encoding::utf16le;
  if (zeros[0] > sample / 4 && zeros[1] < sample / 16 + 1) return Encoding::utf16be;
  return is_escaped(start) ? Encoding::escaped : Encoding::bytes;
}

// Where the terminal code whose `[` stands at `bracket` begins and ends; an empty range when there is none.
// Pasting often loses the escape character or spells it out, so a colour code counts without that character.
std::pair<std::size_t, std::size_t> terminal_code(std::string_view text, std::size_t bracket) {
  std::size_t last = bracket + 1;
  while (last < text.size() && (is_digit(text[last]) || text[last] == ';' || text[last] == '?')) ++last;
  if (last == text.size() || !is_letter(text[last])) return {};
  static constexpr std::array<std::string_view, 5> escapes{"\x1b", "^[", "←", "␛", "\ufffd"};
  for (const std::string_view escape : escapes)
    if (text.substr(0, bracket).ends_with(escape)) return {bracket - escape.size(), last + 1};
  if (text[last] == 'm' && last > bracket + 1) return {bracket, last + 1};
  return {};
}

void remove_terminal_codes(std::string& text) {
  std::size_t kept = 0;
  std::size_t from = 0;
  const auto keep_until = [&](std::size_t end) {
    if (kept != from) std::memmove(text.data() + kept, text.data() + from, end - from);
    kept += end - from;
  };
  for (std::size_t at = text.find('['); at != std::string::npos; at = text.find('[', at + 1)) {
    const auto [begin, end] = terminal_code(std::string_view(text).substr(from), at - from);
    if (end == 0) continue;
    keep_until(from + begin);
    from += end;
  }
  keep_until(text.size());
  text.resize(kept);
}

// Adds the pieces of `text`. Of a line that is not complete, this returns the end that must wait for more.
std::string_view add_pieces(std::string_view text, std::uint64_t number, bool complete,
                            std::vector<Line>& lines) {
  for (std::size_t end = text.find('\r'); end != std::string_view::npos; end = text.find('\r')) {
    if (end > 0) add_pieces(text.substr(0, end), number, true, lines);
    text.remove_prefix(end + 1);
    if (text.empty() && end > 0) return text;
  }
  for (; text.size() > longest_line; text.remove_prefix(longest_line - piece_overlap))
    lines.push_back({number, text.substr(0, longest_line)});
  if (complete) lines.push_back({number, text});
  return text;
}

// A pipe gives a little at a time.
std::string_view fill_block(const ReadBytes& read, std::string& block) {
  std::size_t used = 0;
  while (used < block.size()) {
    const std::size_t count = read(std::span(block).subspan(used));
    if (count == 0) break;
    used += count;
  }
  return std::string_view(block).substr(0, used);
}

}  // namespace

void read_lines(const ReadBytes& read, const std::function<void(std::span<const Line>)>& use) {
  std::string block(block_bytes, '\0');
  std::string text;
  std::vector<Line> lines;
  Encoding encoding = Encoding::bytes;
  Unescaper unescaper;
  char line_end = '\n';
  std::uint64_t number = 1;
  for (bool first = true, last = false; !last; first = false) {
    std::string_view bytes = fill_block(read, block);
    last = bytes.size() < block.size();
    if (first) encoding = detect_encoding(bytes);
    if (encoding == Encoding::bytes)
      text += bytes;
    else if (encoding == Encoding::escaped)
      text += unescaper.unescape(bytes);
    else
      text += utf16_to_utf8(bytes, encoding == Encoding::utf16be);
    // PowerShell's `>>` appends UTF-16 to a file of any encoding.
    if (text.find('\0') != std::string::npos) std::erase(text, '\0');
    remove_terminal_codes(text);
    if (first && last && !contains(text, "\n")) line_end = '\r';

    lines.clear();
    std::string_view rest = text;
    for (std::size_t end = rest.find(line_end); end != std::string_view::npos; end = rest.find(line_end)) {
      add_pieces(rest.substr(0, end), number++, true, lines);
      rest.remove_prefix(end + 1);
    }
    rest = add_pieces(rest, number, last, lines);
    use(lines);
    text.erase(0, text.size() - rest.size());
  }
}

}  // namespace gpuwheel::explain
