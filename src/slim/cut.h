// slim/ cuts out of preprocessed C++ the declarations that the project's code cannot reach. A kernel file
// that includes torch/extension.h keeps a small part of torch, and compiles several times as fast.
//
//   tokens.h, declaration.h    the text, and what one declaration declares
//   namespaces.h, outline.h    the pieces of the text, and the names by which each is found
//   uses.h                     the names that a piece uses
//   reach.h, conditions.h      which pieces the project's code can need
//   hiding.h                   which functions matter only as names
//   device_roots.h             which of the project's pieces nvcc's device compiler needs
//   instances.h                how that compiler can do without the host code that launches kernels
//   tensor_functions.h         which host functions matter to a kernel only as names
//   seldom_run.h               which functions can do without their bodies
//   writer.h                   the cut text
//   digests.h                  when two cut texts compile to the same code
//
// Invariants:
//  - Whatever is not understood is kept. A mistake in the other direction must end in a compile error, after
//    which the caller compiles the file whole. docs/slim-compiles.md has the argument.
//  - Kept code stays on its line and in its column, so messages and line information stay right.
//  - Nothing here reads a file or knows a compiler's options.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "slim/digests.h"
#include "slim/outline.h"

namespace gpuwheel::slim {

// Whom the cut text is for. The last two are cut from a text for the device; see instances.h.
enum class Target : std::uint8_t {
  any_compiler,
  device,         // see device_roots.h
  instance_list,  // without the bodies of the kernels
  kernels,        // without host code, apart from the last function
};

struct Request {
  std::function<Origin(const std::string& file)> origin_of;
  std::function<std::string(const std::string& file)> name_of;  // see digests_of()
  bool cuts = true;                                             // false gives only the files and the digests
  Target target = Target::any_compiler;
  bool looks_up_late = false;  // see reach.h
  // The compiler expands macros in some pragmas after the preprocessor, so the text alone is not enough.
  bool expands_pragmas = false;
  std::function<bool(const std::string& file)> is_seldom_run{};  // see seldom_run.h; may be empty
};

struct Cut {
  std::string text;
  Strings files;  // that the line markers name
  TextDigests digests;
  bool keeps_python = false;
  std::string launches;  // for the device: digest_of_launches()
};

// Throws Doubt.
Cut cut(std::string_view text, const Request& request);

}  // namespace gpuwheel::slim
