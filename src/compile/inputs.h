// The files that a compile read, and the places where a new file would have changed what it read.
#pragma once

#include "compile/key.h"
#include "compile/path_watch.h"
#include "compile/probe.h"

namespace gpuwheel::compile {

struct Input {
  enum class Kind : char { header = 'h', tool = 't', present = 'p', no_file = 'n', no_folder = 'd' };

  Kind kind = Kind::header;
  int folder = -1;  // an index into Key::folders; -1 when `name` is the whole path
  std::string name;
  std::string digest{};  // of a header or a tool

  std::string path(const Strings& folders) const;
};

using Inputs = std::vector<Input>;

struct Reading {
  Strings files;  // as the compiler listed them
  Probe probe;
  std::int64_t began = 0;
  const PathWatch* paths = nullptr;
};

// Retraces the search for each file. Throws Uncacheable when one cannot be explained, or has changed
// since the compiler began.
Inputs record_inputs(const Invocation& invocation, const Key& key, const Reading& reading, Digests& headers,
                     Digests& tools);

// The first of `before` that a header came from, and that is another in `now`; empty when there is none.
std::string moved_folder(const Inputs& inputs, const Strings& before, const Strings& now);

// How the first input that no longer holds has changed; empty when all hold.
std::string find_change(const Inputs& inputs, const Strings& folders, Digests& headers, Digests& tools);

}  // namespace gpuwheel::compile
