#include "compile/dependencies.h"

#include "platform/stamp.h"

namespace gpuwheel::compile {
namespace {

// A note is words, a colon, spaces, and the path of a file. Empty when `line` is none.
std::string note_prefix(std::string_view line) {
  for (std::size_t at = 0; (at = line.find(": ", at)) != std::string_view::npos;) {
    ++at;
    if (stamp_of(std::string(trim(line.substr(at))))) return std::string(line.substr(0, at));
  }
  return {};
}

}  // namespace

std::string escape_for_make(std::string_view path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), " ", "\\ "), "#", "\\#");
}

Strings parse_depfile(std::string_view text) {
  Strings files;
  std::string word;
  bool past_targets = false;
  const auto end_word = [&] {
    if (past_targets && !word.empty()) files.push_back(word);
    past_targets = past_targets || word.ends_with(':');
    word.clear();
  };
  while (!text.empty() && !text.starts_with('\n')) {
    if (consume(text, "\\\n") || consume(text, "\\\r\n") || consume(text, " ") || consume(text, "\t") ||
        consume(text, "\r")) {
      end_word();
      continue;
    }
    if (text.starts_with("\\ ") || text.starts_with("\\#") || text.starts_with("$$")) text.remove_prefix(1);
    word += text.front();
    text.remove_prefix(1);
  }
  end_word();
  return files;
}

std::string format_depfile(const Depfile& depfile, const Strings& files) {
  std::string text = join(depfile.targets, " ") + ":";
  for (const std::string& file : files) text.append(" \\\n  ").append(escape_for_make(file));
  text += '\n';
  for (std::size_t i = 1; depfile.phony && i < files.size(); ++i)
    text.append(escape_for_make(files[i])).append(":\n");
  return text;
}

IncludeNotes parse_include_notes(std::string_view output) {
  IncludeNotes notes;
  constexpr std::string_view english = "Note: including file:";
  if (contains(output, english)) notes.prefix = english;
  while (!output.empty()) {
    const std::string_view line = output.substr(0, std::min(output.find('\n'), output.size() - 1) + 1);
    output.remove_prefix(line.size());
    if (notes.prefix.empty()) notes.prefix = note_prefix(line);
    if (!notes.prefix.empty() && line.starts_with(notes.prefix))
      notes.files.emplace_back(trim(line.substr(notes.prefix.size())));
    else
      notes.rest += line;
  }
  return notes;
}

std::string format_include_notes(const std::string& prefix, const Strings& files) {
  std::string text;
  for (const std::string& file : files) text += fmt::format("{} {}\n", prefix, file);
  return text;
}

}  // namespace gpuwheel::compile
