// What a fix does to the flags of one compiler's or linker's command.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "fixes/fix.h"

namespace gpuwheel::fixes {

class ToolCommand {
 public:
  // `tool` is a word of an entry's `tools`. For nvcc, `host` is that of the compiler behind -Xcompiler.
  ToolCommand(Strings argv, std::string tool, std::string host = {});

  const Strings& argv() const { return argv_; }
  bool is_meant_by(const Fix& fix) const;

  // Applies the entry's `replace-flags`, `standard`, `flags`, or its action on architectures. Returns what
  // changed in words, or nothing when the command is as before. `has_failed` says that an error called for
  // the fix, and then a standard is also named where the command names none.
  std::optional<std::string> edit_flags(const Fix& fix, const Target& target, bool has_failed);
  void search_first(const Path& folder);
  void include_first(const std::string& header);

  // The flags that nvcc gets through its variables, which no fix can take away.
  Strings inherited_flags;
  std::string source_text;  // from text_of_source()

 private:
  using Edit = std::function<std::optional<Strings>(const std::string& flag)>;

  void edit_own_flags(const Edit& edit);
  void edit_host_flags(const Edit& edit);
  void add_flags(const Strings& flags, bool for_host);
  Strings raise_standard(int standard, bool has_failed);
  bool has_slash_options() const { return tool_ == "cl" || tool_ == "clang-cl" || tool_ == "link"; }

  Strings argv_;
  std::string tool_;
  std::string host_;
};

}  // namespace gpuwheel::fixes
