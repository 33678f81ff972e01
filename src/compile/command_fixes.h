// The fixes of one compile or link. Those that the command or the source calls for are there from the first
// try. An error may call for more, and the cache remembers them, so that a later build can reuse the object.
#pragma once

#include <set>

#include "compile/invocation.h"
#include "compile/remembered_fixes.h"
#include "fixes/applied.h"
#include "fixes/command.h"

namespace gpuwheel::compile {

// Microsoft's linker, or a compiler that only links.
bool is_link(const Invocation& invocation);

class CommandFixes {
 public:
  enum class Next { give_up, try_a_fix, try_without_a_fix };

  // `argv` is the command to change, and `file` is its source from the project's folder, or empty.
  CommandFixes(const Invocation& invocation, Strings argv, std::string file);

  // The command with the fixes so far.
  const Strings& argv() const { return fixed_; }
  // Takes on each fix that the `messages` of a failure call for.
  Next learn_from(std::string_view messages);
  void remember(bool succeeded) const;
  // `files_read` tells which corrected headers mattered; when it is empty, any of them may have.
  fixes::AppliedFixes applied(const Strings& files_read) const;

 private:
  struct Step {
    const fixes::Fix* fix;
    std::string detail;
  };

  const std::string& text();
  bool is_foreseen(const fixes::Fix& fix);
  void apply();

  const Invocation* invocation_;
  fixes::ToolCommand given_;
  std::string file_;
  fixes::Target target_;
  std::vector<const fixes::Fix*> candidates_;
  std::optional<std::string> text_;  // a compile's source with its headers, or a link's command
  std::set<std::string> foreseen_;
  Strings learned_;  // the names of entries, with `!` before one that is undone
  RememberedFixes remembered_;
  Strings fixed_;
  std::vector<Step> steps_;
  Path overlay_;
};

}  // namespace gpuwheel::compile
