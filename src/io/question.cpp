#include "io/question.h"

#include "io/report.h"
#include "platform/files.h"
#include "platform/keyboard.h"
#include "platform/system.h"

namespace gpuwheel {

bool can_ask() {
  return report::is_live() && input_is_terminal();
}

bool ask_yes_or_no(std::string_view question) {
  report::status("");
  write_stream(Stream::err, fmt::format("{} [y/N] ", question));
  // A terminal hands over one line for each read.
  std::string line(4096, '\0');
  line.resize(File::standard_input().read(line));
  check_interrupt();
  return includes({"y", "yes"}, lower(trim(line)));
}

}  // namespace gpuwheel
