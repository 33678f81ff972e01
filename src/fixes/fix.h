// fixes/ knows the faults of other people's projects, and how to get past each. The knowledge is data, in
// data/fixes/; docs/fixes.md describes its keys. This file has one entry, and table.h all of them.
//
//   command.h, arch_flags.h  what a fix does to one compiler's command; the launcher applies these
//   project_text.h           which fixes a project's files call for
//   rewrite.h, patch.h       edits of a source's text, and the same as a patch for the maintainer
//   applied.h                the list that tells the user
//
// Invariants:
// - A fix never changes what the code computes. Where that is in doubt, the entry only names the edit.
// - Nothing here writes to the user's tree or to torch.
// - Each fix that has changed anything is reported.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "fixes/regex.h"
#include "model/arch.h"
#include "model/version.h"
#include "platform/variables.h"

namespace gpuwheel::fixes {

using Texts = std::map<std::string, std::string>;

// What a build is for. A version that is not known is empty, and meets no condition.
struct Target {
  Os os = host_os();
  Version torch{};
  Version cuda{};
  Version python{};
  Archs archs{};
  Strings skipped{};  // globs for the ids of the fixes that are off
  Path cuda_home{};

  // A run tells its launchers through variables.
  static Target from(const Variables& variables);
  void export_to(Variables& variables) const;
};

bool is_skipped(const Strings& skipped, std::string_view id);

struct Replacement {
  Regex pattern;
  std::string text;  // for fill_in()
};

// An edit of files.
struct Rewrite {
  std::vector<Replacement> rules;  // at each place, the first that matches
  std::string each_item;           // wraps each item of the list that a rule's group 2 holds
  std::string files;               // globs for names; empty for the C, C++ and CUDA files
};

// A library of headers that gpuwheel fetches: an archive, or a wheel from the user's package index.
struct HeaderLibrary {
  std::string url;
  std::string requirement;
  std::string sha256;
  Strings folders;  // to search for headers
};

struct Fix {
  std::string id;
  std::string name;     // the id, or `id.variant` for another way in which the same fault shows
  std::string summary;  // what was done, for the user
  std::string safe;     // why the code still computes the same
  std::string advice;   // the edit to make by hand, for a fault that has no safe fix

  // Where it applies. An entry with `tools` belongs to the launcher, and any other to the whole project.
  Strings tools;
  Strings systems;
  Version torch_since;
  Version cuda_since;
  Version python_since;
  bool needs_project_source = false;

  // When it applies. An entry with none of these applies always, and is reported if it changes something.
  Regex source;
  Regex script;
  Regex symbols;
  Regex error;
  Regex undeclared;
  std::string variable;
  Regex only_with;  // what the source must hold for `error` to count
  Regex unless;     // in the same text as `source` or `script`
  Regex undone_by;  // an error that the fix itself may cause

  // What it does to a command.
  Strings flags;
  std::vector<Replacement> flag_edits;
  int standard = 0;
  std::string include;  // text that the compiler reads first
  Texts headers;        // stand-ins for headers that are missing
  std::string header;   // a header of which the compiler reads a corrected copy
  Texts corrections;

  // What it does to the project's build.
  Texts env;
  Strings unset;
  Strings requirements;
  Texts modules;       // the package that provides each module
  std::string python;  // code that runs before the project's
  Rewrite rewrite;
  HeaderLibrary library;
  std::string action;  // a fix that takes more than data is implemented under this name

  Rewrite patch;  // what a maintainer would change in place of a fix that works from outside

  bool fits(const Target& target) const;
  bool is_unconditional() const;
  // Whether the messages of a compiler or of a build show this fault.
  bool is_shown_by(std::string_view messages) const;
};

}  // namespace gpuwheel::fixes
