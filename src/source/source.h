// source/ gets the project to build, wherever the user says it is, and makes the copies that builds work in.
//
//   git.h, sdist.h  fetch a repository or a source archive into gpuwheel's home
//   listing.h       the files that a build sees; leftovers.h knows the output of earlier builds
//   snapshot.h      those files at one moment, with their digest
//
// Invariants:
// - The project's own folder is never written to.
// - A file that git tracks is never left out of a copy.
// - All cells of a run get the same files, whatever the user edits meanwhile.
#pragma once

#include <string>

#include "base/text.h"

namespace gpuwheel::source {

struct Source {
  Path folder;           // holds pyproject.toml, setup.py or CMakeLists.txt; never written to
  std::string name;      // short, and safe in a file name
  bool fetched = false;  // gpuwheel's own pristine copy, not a folder that someone works in
  // What the user typed for a fetched source. A branch or a range keeps this text while its folder changes.
  std::string request{};
  std::string subfolder{};  // set where `folder` is not the folder that the user named; see subfolder.h
};

// `text` is a folder, an sdist, an sdist's URL, a git URL or a requirement; empty means the working folder.
// A version, a tag or a commit that was fetched once is found again without the network.
// A relative path starts at `base`. `revision` replaces a git URL's ref with a commit or tag, and a
// requirement's specifiers with one version.
Source fetch_source(const std::string& text, const Path& base = {}, const std::string& revision = {});

}  // namespace gpuwheel::source
