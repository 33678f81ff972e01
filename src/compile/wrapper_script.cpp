#include "compile/wrapper_script.h"

#include "platform/files.h"

namespace gpuwheel::compile {

bool is_script(const Path& program) {
  std::string start(2, '\0');
  File(program).read_at(0, start);
  return start == "#!" || matches_any(lower(program.extension().string()), "*.bat *.cmd");
}

std::optional<Strings> forwarded_command(std::string_view text, const Strings& arguments) {
  constexpr std::string_view all_arguments = " \"$@\"";
  Strings lines = split(text, "\n");
  if (lines.empty() || !matches_any(replace_all(lines[0], " ", "/"), "#!*/sh #!*/bash #!*/dash"))
    return std::nullopt;
  std::erase_if(lines,
                [](const std::string& line) { return trim(line).empty() || trim(line).starts_with('#'); });
  if (lines.size() != 1) return std::nullopt;

  std::string_view line = trim(lines[0]);
  consume(line, "exec ");
  const std::size_t at = line.find(all_arguments);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view before = line.substr(0, at);
  const std::string_view after = line.substr(at + all_arguments.size());
  // With these characters the shell would expand, redirect or run something. Quotes would need a real parser.
  for (const std::string_view part : {before, after})
    if (part.find_first_of("$`\\'\"*?[]{}~;&|<>()#!\r") != std::string_view::npos) return std::nullopt;
  Strings command = split(before, " \t");
  if (command.empty() || contains(command[0], "=") || command[0].starts_with('-') ||
      (!after.empty() && !after.starts_with(' ')))
    return std::nullopt;
  append(command, arguments);
  append(command, split(after, " \t"));
  return command;
}

}  // namespace gpuwheel::compile
