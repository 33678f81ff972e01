#include "platform/process.h"

#include <algorithm>

#include "base/error.h"

namespace gpuwheel {
namespace {

std::string quote_posix_argument(std::string_view argument) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("-_./=:+,@%", {&c, 1}); };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return std::string(argument);
  return fmt::format("'{}'", replace_all(argument, "'", R"('\'')"));
}

}  // namespace

int run(const Command& command, Output output, const OutputSink& sink) {
  check_interrupt();
  Child child(command, output);
  for (;;) {
    const std::optional<int> status = child.poll(std::chrono::milliseconds(200), sink);
    check_interrupt();
    if (status) return *status;
    if (sink) sink(Stream::out, "");
  }
}

Captured capture(const Command& command, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  Captured captured;
  captured.status = run(command, Output::separate, [&](Stream stream, std::string_view bytes) {
    (stream == Stream::out ? captured.out : captured.err) += bytes;
    if (std::chrono::steady_clock::now() > deadline)
      throw Error(fmt::format("`{}` did not finish within {} s", command.argv.front(), limit.count()));
  });
  return captured;
}

std::string quote_windows_argument(std::string_view argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string_view::npos)
    return std::string(argument);
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    // Backslashes are special only before a quote.
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::string display_command(const Strings& argv, Os os) {
  Strings words;
  for (const std::string& argument : argv)
    words.push_back(os == Os::windows ? quote_windows_argument(argument) : quote_posix_argument(argument));
  return join(words, " ");
}

Path resolve_program(const Command& command) {
  if (command.argv.empty()) throw Error::usage("cannot run an empty command");
  const Path program = command.argv.front();
  const std::string name = program.has_parent_path() ? (command.folder / program).string() : program.string();
  const std::optional<Path> found =
      find_program(name, command.variables ? *command.variables : Variables::inherited());
  if (!found)
    throw Error(fmt::format("cannot run `{}`", program),
                program.has_parent_path() ? "there is no such program" : "it is not on PATH");
  return std::filesystem::absolute(*found);
}

}  // namespace gpuwheel
