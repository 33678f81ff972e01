// Every labelled log must give the same finding in each form in which people save it.
#include <gtest/gtest.h>

#include "base/unicode.h"
#include "explain/logs.h"

namespace gpuwheel::explain {
namespace {

// A form turns one line into any number, of which the one at `carrier` begins with its text.
struct SavedForm {
  std::string name;
  std::function<Strings(const std::string& line, std::size_t index)> lines;
  std::size_t carrier = 0;
  std::function<std::string(const std::string& text)> file = [](const std::string& text) { return text; };
  std::size_t lines_in_front = 0;
};

Strings as_it_is(const std::string& line, std::size_t /*index*/) {
  return {line};
}

auto behind(const std::string& prefix) {
  return [=](const std::string& line, std::size_t) { return Strings{prefix + line}; };
}

std::string in_utf16(std::string_view text, bool big_endian) {
  std::string bytes;
  while (!text.empty()) {
    const char32_t code = take_utf8(text).value_or(U'?');
    bytes += static_cast<char>(big_endian ? code >> 8 : code);
    bytes += static_cast<char>(big_endian ? code : code >> 8);
  }
  return bytes;
}

// Only the ASCII survives, as in a code page that nothing tells from the others.
std::string in_unknown_code_page(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char32_t code = take_utf8(text).value_or(U'?');
    bytes += code < 0x80 ? std::string(1, static_cast<char>(code)) : "\xd5\xd2";
  }
  return bytes;
}

Strings wrapped(std::string_view line, std::size_t width, bool between_words, const std::string& prefix) {
  Strings pieces;
  do {
    std::string_view rest = line;
    for (std::size_t i = 0; i < width && !rest.empty(); ++i) take_utf8(rest);
    std::size_t cut = line.size() - rest.size();
    const std::size_t space = line.rfind(' ', cut);
    if (between_words && !rest.empty() && space != std::string_view::npos && space > width / 2) cut = space;
    pieces.push_back(prefix + std::string(line.substr(0, cut)));
    line.remove_prefix(cut);
    if (between_words) consume(line, " ");
  } while (!line.empty());
  return pieces;
}

auto wrapped_at(std::size_t width, bool between_words = false, const std::string& prefix = "") {
  return [=](const std::string& line, std::size_t) { return wrapped(line, width, between_words, prefix); };
}

Strings coloured(const std::string& line, std::size_t /*index*/) {
  return {"\x1b[0m" +
          replace_all(replace_all(line, "error", "\x1b[01;31m\x1b[Kerror\x1b[m\x1b[K"), " is ",
                      " \x1b[1mis\x1b[0m ") +
          "\x1b[0m"};
}

Strings among_another_job(const std::string& line, std::size_t index) {
  const Strings other{"[7/90] Building CXX object error_codes.cpp.o",
                      "util.cpp:3:1: warning: unused variable 'error'", "Successfully built another",
                      "-- Could NOT find CUDNN (missing: CUDNN_LIBRARY)"};
  return {other[index % other.size()], line};
}

std::vector<SavedForm> saved_forms() {
  const std::string stamp = "2025-06-11T09:14:24.6271341Z ";
  const auto crlf = [](const std::string& text) { return replace_all(text, "\n", "\r\n"); };
  return {
      {"plain", as_it_is},
      {"CRLF", as_it_is, 0, crlf},
      {"CR CR LF", as_it_is, 0, [](const std::string& text) { return replace_all(text, "\n", "\r\r\n"); }},
      {"CR", as_it_is, 0, [](const std::string& text) { return replace_all(text, "\n", "\r"); }},
      {"BOM", as_it_is, 0, [](const std::string& text) { return "\xef\xbb\xbf" + text; }},
      {"UTF-16", as_it_is, 0,
       [=](const std::string& text) { return "\xff\xfe" + in_utf16(crlf(text), false); }},
      {"UTF-16BE, no mark", as_it_is, 0, [](const std::string& text) { return in_utf16(text, true); }},
      {"colours", coloured},
      {"timestamps", behind(stamp)},
      {"gh run view", behind("build (3.12)\tRun pip\t" + stamp)},
      {"indented", behind("      ")},
      {"quoted", behind("> ")},
      {"MSBuild", behind("12>  ")},
      {"fenced", as_it_is, 0,
       [](const std::string& text) { return "It fails:\n```console\n" + text + "```\nAny idea?\n"; }, 2},
      {"wrapped at 80", wrapped_at(80)},
      {"wrapped at 120", wrapped_at(120), 0, crlf},
      {"wrapped at 97", wrapped_at(97)},
      {"wrapped, then quoted", wrapped_at(100, false, "> ")},
      {"wrapped, then stamped", wrapped_at(80, false, stamp)},
      {"words wrapped at 80", wrapped_at(80, true)},
      {"words wrapped at 119", wrapped_at(119, true)},
      {"interleaved", among_another_job, 1}};
}

TEST(SavedLogs, GiveTheExpectedCauseAndLineInEveryForm) {
  const Strings rows = split(read_text(log_data("expected.tsv")), "\n");
  ASSERT_EQ(rows.size(), 1 + 53);
  for (const std::string& row : std::span(rows).subspan(1)) {
    const Strings cells = split(row, "\t");
    const Strings lines = split_lines(read_text(log_data(cells[0])));
    const auto decisive = static_cast<std::size_t>(*parse_integer(cells[2]));
    for (const SavedForm& form : saved_forms()) {
      Strings saved;
      Strings expected = decisive == 0 ? Strings{"none:0"} : Strings{};
      for (std::size_t i = 0; i < lines.size(); ++i) {
        const Strings pieces = form.lines(lines[i], i);
        // Of a wrapped line, the first piece and the one with the message are both right.
        for (std::size_t piece = form.carrier; i + 1 == decisive && piece < pieces.size(); ++piece)
          expected.push_back(fmt::format("{}:{}", cells[1], form.lines_in_front + saved.size() + piece + 1));
        saved.insert(saved.end(), pieces.begin(), pieces.end());
      }
      const std::string verdict = verdict_on(form.file(join(saved, "\n") + "\n"));
      EXPECT_TRUE(includes(expected, verdict))
          << cells[0] << ", " << form.name << ": " << verdict << ", not " << expected[0];
    }
  }
}

TEST(SavedLogs, ErrorCodesCountInAnyCodePage) {
  EXPECT_EQ(verdict_on(in_unknown_code_page(
                "a.h(10): fatal error C1083: 无法打开包括文件: “corecrt.h”: No such file")),
            "windows-sdk-missing:1");
  EXPECT_EQ(verdict_on(in_unknown_code_page("a.cpp(9): fatal error C1060: 编译器的堆空间不足")),
            "out-of-memory:1");
}

TEST(SavedLogs, LegacyCodePagesAreDecoded) {
  const std::string start = "ImportError: DLL load failed while importing _C: ";
  const auto chinese =
      diagnoses_of(start + "\xd5\xd2\xb2\xbb\xb5\xbd\xd6\xb8\xb6\xa8\xb5\xc4\xb3\xcc\xd0\xf2");
  EXPECT_EQ(chinese.at(0).finding.id.name(), "torch-abi-mismatch");
  EXPECT_EQ(chinese.at(0).excerpt[0], start + "找不到指定的程序");
  const auto russian = diagnoses_of(
      start +
      "\x8d\xa5 \xad\xa0\xa9\xa4\xa5\xad \xe3\xaa\xa0\xa7\xa0\xad\xad\xeb\xa9 \xac\xae\xa4\xe3\xab\xec");
  EXPECT_EQ(russian.at(0).finding.id.name(), "dll-not-found");
  EXPECT_EQ(russian.at(0).excerpt[0], start + "Не найден указанный модуль");
}

}  // namespace
}  // namespace gpuwheel::explain
