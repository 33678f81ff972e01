// The files that a compile read, and the places where a new file would have changed what it read.
//
// A compiler lists the headers that it found, and not where it looked in vain. So after a compile each search
// is retraced from the #include lines, through every folder of the search path. That finds more places than
// the compiler tried and never fewer, and costs no preprocessor on a hit.
#pragma once

#include "compile/key.h"
#include "compile/path_watch.h"
#include "compile/probe.h"

namespace gpuwheel::compile {

struct Input {
  // The letters stand in stored entries.
  enum class Kind : char {
    header = 'h',   // or the source
    file = 't',     // another file whose content matters
    program = 'x',  // see programs.h
    listing = 'l',  // a folder whose entries' names matter
    twin = 'w',     // one of several equal headers under #pragma once
    present = 'p',  // only its presence matters
    no_file = 'n',
    no_folder = 'd',
    nothing = 'a',  // neither a file nor a folder
  };

  Kind kind = Kind::header;
  int folder = -1;  // an index into Key::folders; -1 when `name` is the whole path
  std::string name;
  std::string digest{};  // of what matters; empty for the last four kinds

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
                     Programs& programs);

struct Change {
  int folder = -1;  // that of the input
  std::string description;
};

// The first input that no longer holds.
std::optional<Change> find_change(const Inputs& inputs, const Strings& folders, Digests& headers,
                                  Programs& programs);

}  // namespace gpuwheel::compile
