#include <gtest/gtest.h>

#include <thread>

#include "base/text.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/variables.h"

// With `--child` this program is the other side of the process tests.
int main(int argc, char** argv) {
  using namespace gpuwheel;
  const Strings arguments = start_program(argc, argv);
  if (arguments.size() > 2 && arguments[1] == "--child") {
    if (arguments[2] == "hold") {
      File file(arguments[3], File::Mode::update);
      if (file.try_lock()) write_stream(Stream::out, "held");
      std::this_thread::sleep_for(std::chrono::seconds(60));
    }
    if (arguments[2] == "parent") {
      // Through the C library, which knows nothing of sessions and jobs, as a compiler's driver does.
      const std::string command = fmt::format("{} --child hold {}", arguments[0], arguments[3]);
      return std::system(command.c_str());  // NOLINT(bugprone-command-processor,concurrency-mt-unsafe)
    }
    if (arguments[2] == "sleep") std::this_thread::sleep_for(std::chrono::seconds(30));
    write_stream(Stream::out, join({arguments.begin() + 3, arguments.end()}, "\x1f"));
    write_stream(Stream::err, variable("GPUWHEEL_TEST_WORD"));
    return static_cast<int>(parse_integer(arguments[2]).value_or(0));
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
