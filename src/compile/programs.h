// What identifies a program of a compiler's: its own bytes, and those of the shared libraries that it loads.
// Most of Clang is in libLLVM, and GCC folds constants with libmpfr.
//
// On Linux the dynamic loader names the libraries, and each place where it looked for one. On Windows they
// are the imports that lie beside the program or on PATH; the system's own libraries do not count. Asking
// takes milliseconds, so the answer is remembered until one of those places changes.
#pragma once

#include "base/value.h"
#include "compile/digests.h"
#include "engine/store.h"
#include "platform/variables.h"

namespace gpuwheel::compile {

class Programs {
 public:
  // `variables` are those with which the programs run.
  Programs(const engine::Store& store, Variables variables);

  // The same wherever the program and its libraries lie. Empty when there is no such file.
  // Throws Uncacheable for a script, unless the script only stands for another program.
  std::string digest_of(const std::string& program);
  // The program and its libraries, as digest_of() last found them.
  Strings files_of(const std::string& program) const;
  // The digests of files that are only read, such as bitcode.
  Digests& plain_files() { return files_; }
  // Forgets what it has seen of the disk, which may have changed since.
  void refresh() { stamps_.clear(); }
  // A failure only costs time later.
  void save() noexcept;

 private:
  Value examine(const std::string& program, int depth);
  std::string stamps_of(const Strings& paths);

  Variables variables_;
  Digests files_;
  Path memo_file_;
  Value memo_;  // for each program: its files, the watched places, their stamps, and its digest
  bool changed_ = false;
  std::map<std::string, std::string> stamps_;
};

}  // namespace gpuwheel::compile
