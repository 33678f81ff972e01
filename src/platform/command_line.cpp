#include "platform/command_line.h"

#include <algorithm>

#include "base/error.h"
#include "platform/process.h"

namespace gpuwheel {
namespace {

std::string quote_batch_argument(std::string_view argument) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("-_./\\:+@#$", {&c, 1}); };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return std::string(argument);
  // cmd.exe takes `\"` as the end of a quotation. A doubled quote suits both it and the program behind it.
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') quoted.append(backslashes, '\\') += '"';
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c == '%' ? fmt::format("%{}%", percent_variable) : std::string(1, c);
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::string batch_command_line(const Strings& argv) {
  Strings words;
  for (const std::string& argument : argv) {
    if (argument.find_first_of("\r\n") != std::string::npos)
      throw Error::usage(fmt::format("cannot run `{}`", argv.front()),
                         "a batch file cannot take an argument with a line break");
    words.push_back(quote_batch_argument(argument));
  }
  // No AutoRun command from the registry, and no expansion of `!`.
  return fmt::format("cmd.exe /d /e:on /v:off /s /c \"{}\"", join(words, " "));
}

}  // namespace

bool is_batch_file(const Path& program) {
  return includes({".bat", ".cmd"}, lower(program.extension().string()));
}

std::string windows_command_line(const Strings& argv) {
  const bool batch = is_batch_file(argv.front());
  std::string line = batch ? batch_command_line(argv) : display_command(argv, Os::windows);
  const auto characters = std::ranges::count_if(line, [](char c) { return (c & 0xC0) != 0x80; });
  if (const int limit = batch ? 8191 : 32766; characters > limit)
    throw Error(fmt::format("cannot run `{}`", argv.front()),
                fmt::format("its command line has {} characters, and Windows allows {}", characters, limit),
                "pass the arguments in a response file, or use shorter folders")
        .with_id("command-line-too-long");
  return line;
}

}  // namespace gpuwheel
