#include "io/report.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/unicode.h"
#include "platform/system.h"
#include "platform/variables.h"

namespace gpuwheel::report {
namespace {

struct StatusLine {
  std::thread::id thread;
  std::string text;
};

struct Screen {
  std::recursive_mutex mutex;
  std::vector<StatusLine> status;  // the cursor rests at the end of the last line
  std::atomic<bool> lost_data = false;
};

Screen& screen() {
  static Screen instance;
  return instance;
}

// Leaves the cursor at the start of the first status line.
std::string erase_status() {
  constexpr std::string_view erase_line = "\r\x1b[K";
  constexpr std::string_view line_up = "\x1b[A";
  std::string codes;
  for (std::size_t i = 0; i < screen().status.size(); ++i)
    codes.append(i > 0 ? line_up : "").append(erase_line);
  return codes;
}

std::string status_text() {
  Strings lines;
  for (const StatusLine& line : screen().status) lines.push_back(line.text);
  return join(lines, "\n");
}

void write_above_status(Stream stream, std::string_view text) {
  const std::scoped_lock lock(screen().mutex);
  if (!screen().status.empty()) write_stream(Stream::err, erase_status());
  if (!write_stream(stream, text) && stream == Stream::out) screen().lost_data = true;
  if (!screen().status.empty()) write_stream(Stream::err, status_text());
}

// Messages quote logs and file names, whose control characters must not reach the terminal.
std::string clean(std::string_view text, std::string_view indent) {
  Strings lines = split_lines(replace_all(text, "\t", "    "));
  for (std::string& line : lines) line = printable(line);
  return join(lines, fmt::format("\n{}", indent));
}

std::string heading(Severity severity, bool colour) {
  constexpr std::array codes{"1;31", "1;33", "1;36"};
  if (!colour || !variable("NO_COLOR").empty()) return std::string(to_string(severity));
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<std::size_t>(severity)], to_string(severity));
}

std::string finding_text(const Finding& finding, bool colour) {
  const std::string id = finding.id.is_known() ? fmt::format(" [{}]", finding.id.name()) : "";
  std::string text =
      fmt::format("{}{}: {}\n", heading(finding.severity, colour), id, clean(finding.message, "  "));
  if (!finding.hint.empty()) text += fmt::format("  hint: {}\n", clean(finding.hint, "        "));
  return text;
}

// Takes code points off `text` while they fit in `room` columns, and returns the columns used.
std::size_t take_columns(std::string_view& text, std::size_t room) {
  std::size_t used = 0;
  while (!text.empty()) {
    std::string_view rest = text;
    const char32_t code = take_utf8(rest).value_or(U'?');
    const std::size_t width = is_control(code) ? 1 : display_width(code);  // printable() shows a `?`
    if (used + width > room) break;
    used += width;
    text = rest;
  }
  return used;
}

std::size_t columns(std::string_view text) {
  return take_columns(text, std::string_view::npos);
}

}  // namespace

void data(std::string_view text) {
  write_above_status(Stream::out, text);
}

bool lost_data() {
  return screen().lost_data;
}

void step(std::string_view message) {
  write_above_status(Stream::err, clean(message, "") + '\n');
}

void note(std::string_view message) {
  finding({{}, Severity::note, std::string(message), ""});
}

void warning(std::string_view message) {
  finding({{}, Severity::warning, std::string(message), ""});
}

void finding(const Finding& finding) {
  write_above_status(Stream::err, finding_text(finding, is_live()));
}

void error(const Error& error) {
  Finding shown = error.finding();
  shown.message =
      error.cause().empty() ? error.what() : fmt::format("{}\ncause: {}", error.what(), error.cause());
  finding(shown);
}

bool is_live() {
  static const bool live =
      terminal_width(Stream::err) > 0 && variable("CI").empty() && variable("TERM") != "dumb";
  return live;
}

void status(std::string_view text) {
  if (!is_live()) return;
  // A line that wrapped could not be erased.
  std::string_view overflow = text;
  take_columns(overflow, std::max(terminal_width(Stream::err), 2) - 1);
  const std::string line = printable(text.substr(0, text.size() - overflow.size()));
  const std::scoped_lock lock(screen().mutex);
  std::vector<StatusLine>& lines = screen().status;
  const auto own = std::ranges::find(lines, std::this_thread::get_id(), &StatusLine::thread);
  if (line == (own == lines.end() ? "" : own->text)) return;
  const std::string erase = erase_status();
  if (own == lines.end())
    lines.push_back({std::this_thread::get_id(), line});
  else if (line.empty())
    lines.erase(own);
  else
    own->text = line;
  write_stream(Stream::err, erase + status_text());
}

std::unique_lock<std::recursive_mutex> keep_together() {
  return std::unique_lock(screen().mutex);
}

std::string format_finding(const Finding& finding) {
  return finding_text(finding, false);
}

std::string format_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns(row[i]));
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += printable(row[i]) + std::string(widths[i] - columns(row[i]) + 2, ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace gpuwheel::report
