// The preprocessed text of a compile, for the checks that need it. It is made at most once.
#pragma once

#include <map>

#include "compile/invocation.h"
#include "engine/client.h"

namespace gpuwheel::compile {

class Preprocessed {
 public:
  using Texts = std::map<std::string, std::string>;

  // `kept` are the files that hold the texts which the compiler was given. Without any, the preprocessor runs
  // in `scratch`, as a job of `client`'s.
  Preprocessed(const Invocation& invocation, engine::Client& client, Path scratch, std::vector<Path> kept);

  // The texts for the host and for each virtual architecture, by name. None when the preprocessor fails.
  const Texts& passes();

 private:
  Texts read_kept() const;
  Texts preprocess() const;

  const Invocation* invocation_;
  engine::Client* client_;
  Path scratch_;
  std::vector<Path> kept_;
  std::optional<Texts> passes_;
};

}  // namespace gpuwheel::compile
