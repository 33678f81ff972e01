// Asks many places for their wheels side by side. A place that is down or slow costs a note and a few
// seconds.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "io/simple_index.h"

namespace gpuwheel::pick {

struct Question {
  // `links` and `index` mean what --find-links and --index-url do; `any` is all that list_wheels() reads.
  enum class Kind { any, links, index };

  std::string place;
  std::string project;
  Kind kind = Kind::any;

  auto operator<=>(const Question&) const = default;
};

class Offers {
 public:
  // The files of all answers, in the order of the questions. They may include those of other projects. No
  // question is put twice, and none to a server that has failed.
  std::vector<IndexFile> ask(const std::vector<Question>& questions);

 private:
  std::vector<IndexFile> answer(const Question& question);

  std::map<Question, std::vector<IndexFile>> answers_;
  std::mutex mutex_;
  std::set<std::string> failed_;  // servers that cannot be reached, and places that have had their note
};

}  // namespace gpuwheel::pick
