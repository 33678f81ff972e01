#include "compile/mailbox.h"

#include <thread>

#include "io/staged.h"
#include "io/text_file.h"
#include "platform/system.h"

namespace gpuwheel::compile {
namespace {

constexpr std::chrono::minutes longest_wait(5);

std::vector<Path> letters_in(const Path& folder) {
  std::vector<Path> letters = list_folder(folder);
  std::erase_if(letters, [](const Path& path) { return path.extension() == ".tmp"; });
  return letters;
}

}  // namespace

void ask_for(const Path& mailbox, const std::string& name) {
  const Path letter = mailbox / "get" / name;
  write_file(letter, "");
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (is_file(letter) && std::chrono::steady_clock::now() < deadline) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void offer(const Path& mailbox, const Offer& what) {
  write_file(mailbox / "put" / what.entry, join({what.key, what.object, what.is_new ? "new" : "old"}, " "));
}

std::vector<Path> open_questions(const Path& mailbox) {
  return letters_in(mailbox / "get");
}

std::vector<Path> open_offers(const Path& mailbox) {
  return letters_in(mailbox / "put");
}

Offer read_offer(const Path& letter) {
  Strings words = split(read_file(letter), " ");
  words.resize(3);
  return {words[0], letter.filename().string(), words[1], words[2] == "new"};
}

}  // namespace gpuwheel::compile
