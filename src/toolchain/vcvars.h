// The developer prompt, without the prompt: what vcvarsall.bat sets for one toolset and one SDK.
#pragma once

#include "toolchain/machine.h"

namespace gpuwheel::toolchain {

Path vcvarsall_of(const Path& studio);
// VC/Tools/MSVC/VERSION, in which cl.exe lies under bin/Hostx64/x64.
Path toolset_folder(const HostCompiler& toolset);

// Undoes any earlier activation, then adds that of `toolset`. The script takes seconds, so its result is
// kept.
void enter_developer_shell(const HostCompiler& toolset, const WindowsSdk& sdk, Variables& variables);
// The same without the script, which a portable MSVC lacks, and which finds only an installed SDK.
void enter_portable_shell(const HostCompiler& toolset, const WindowsSdk& sdk, Variables& variables);

// Removes what a developer prompt has set, and keeps the user's own entries of PATH, INCLUDE and LIB.
void leave_developer_shell(Variables& variables);
// What `after` has beyond `before`: a table of values, in which a list of folders has its new ones only.
Value added_variables(const Variables& before, const Variables& after);
void add_variables(const Value& added, Variables& variables);

}  // namespace gpuwheel::toolchain
