#include "workflow/template.h"

#include <span>

#include "base/text.h"

namespace gpuwheel::workflow {
namespace {

using Lines = std::span<const std::string>;

// Takes the lines up to the matching `%%end` off `lines`, and that line too.
Lines take_block(Lines& lines) {
  std::size_t count = 0;
  for (int depth = 1; count < lines.size(); ++count) {
    const std::string& line = lines[count];
    if (line.starts_with("%%if ") || line.starts_with("%%unless ") || line.starts_with("%%part ")) ++depth;
    if (line == "%%end" && --depth == 0) break;
  }
  const Lines block = lines.first(count);
  lines = lines.subspan(std::min(count + 1, lines.size()));
  return block;
}

class Renderer {
 public:
  explicit Renderer(const TemplateValues& values) : values_(&values) {}

  std::string run(Lines lines) {
    std::string text;
    while (!lines.empty()) {
      std::string_view line = lines.front();
      lines = lines.subspan(1);
      const bool negated = consume(line, "%%unless ");
      if (negated || consume(line, "%%if ")) {
        const Lines block = take_block(lines);
        if (value(line).empty() == negated) text += run(block);
      } else if (consume(line, "%%part ")) {
        parts_[line] = take_block(lines);
      } else if (consume(line, "%%use ")) {
        text += run(parts_.at(line));
      } else if (!line.starts_with("%%")) {
        text += filled(line) + "\n";
      }
    }
    return text;
  }

 private:
  std::string value(std::string_view name) const {
    const auto found = values_->find(name);
    return found == values_->end() ? "" : found->second;
  }

  std::string filled(std::string_view line) const {
    constexpr std::string_view open = "«";
    constexpr std::string_view close = "»";
    std::string text;
    for (std::size_t start = 0; (start = line.find(open)) != std::string_view::npos;) {
      text += line.substr(0, start);
      line.remove_prefix(start + open.size());
      const std::size_t end = line.find(close);
      text += value(line.substr(0, end));
      line = line.substr(end + close.size());
    }
    return text.append(line);
  }

  const TemplateValues* values_;
  std::map<std::string_view, Lines> parts_;
};

}  // namespace

std::string render(std::string_view text, const TemplateValues& values) {
  const Strings lines = split_lines(text);
  return Renderer(values).run(lines);
}

}  // namespace gpuwheel::workflow
