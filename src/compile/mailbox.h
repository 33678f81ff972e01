// How launchers reach the shared cache. The credentials stay with the gpuwheel that started the build, so a
// launcher leaves an empty file in a folder, and that gpuwheel removes it when the work is done.
#pragma once

#include "base/text.h"

namespace gpuwheel::compile {

struct Offer {
  std::string key;
  std::string entry;
  std::string object;
  bool is_new = false;  // just compiled
};

// Waits until the file `name` is in the local cache, or is known not to come.
void ask_for(const Path& mailbox, const std::string& name);
void offer(const Path& mailbox, const Offer& what);

// For the other side.
std::vector<Path> open_questions(const Path& mailbox);
std::vector<Path> open_offers(const Path& mailbox);
Offer read_offer(const Path& letter);

}  // namespace gpuwheel::compile
