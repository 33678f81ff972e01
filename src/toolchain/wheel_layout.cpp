#include "toolchain/wheel_layout.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/process.h"
#include "toolchain/facts.h"
#include "toolchain/glibc.h"

namespace gpuwheel::toolchain {
namespace {

void link_unless_present(const Path& target, const Path& link) {
  if (status_of(link, false).kind != FileStatus::Kind::missing) return;
  std::error_code failure;
  std::filesystem::create_symlink(target, link, failure);
  if (failure) throw Error(fmt::format("cannot create the link `{}`", link), failure.message());
}

// Runs for each build, because pip may have added libraries since.
void mirror_toolkit(const Path& original, const Path& mirror) {
  create_folder(mirror / "lib");
  for (const Path& entry : list_folder(original)) link_unless_present(entry, mirror / entry.filename());
  for (const Path& entry : list_folder(original / "lib"))
    link_unless_present(entry, mirror / "lib" / entry.filename());
  add_linker_names(mirror);
}

void build_driver_stub(const CudaToolkit& toolkit, const HostCompiler& compiler, const Variables& variables) {
  const Path stub = toolkit.libraries / "stubs" / "libcuda.so";
  if (is_file(stub) || !is_file(toolkit.include / "cuda.h")) return;
  const TemporaryFolder work(toolkit.root);
  write_file(work.path() / "stub.c", driver_stub_source(read_text(toolkit.include / "cuda.h")));
  const Captured result = capture({{compiler.cc.string(), "-x", "c", "-shared", "-fPIC", "-nostdlib",
                                    "-Wl,-soname,libcuda.so.1", "stub.c", "-o", "libcuda.so"},
                                   work.path(),
                                   variables});
  if (result.status != 0)
    throw Error(fmt::format("{} cannot build a stub of the CUDA driver", compiler.name()),
                std::string(trim(result.err)));
  create_folder(stub.parent_path());
  replace_file(work.path() / "libcuda.so", stub);
}

}  // namespace

void add_linker_names(const Path& root) {
  link_unless_present("lib", root / "lib64");
  for (const Path& library : list_folder(root / "lib")) {
    const std::string name = library.filename().string();
    if (const std::size_t at = name.find(".so."); at != std::string::npos)
      link_unless_present(name, root / "lib" / name.substr(0, at + 3));
  }
}

std::string driver_stub_source(std::string_view cuda_header) {
  std::set<std::string> names;
  for (const std::string& word : split(cuda_header, " \t\n()*,;:."))
    if (word.size() > 2 && word.starts_with("cu") && word[2] >= 'A' && word[2] <= 'Z' &&
        std::ranges::all_of(word, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; }))
      for (const char* per_thread_stream : {"", "_ptds", "_ptsz"}) names.insert(word + per_thread_stream);
  // NVIDIA's own stub answers the same: CUDA_ERROR_STUB_LIBRARY.
  std::string source = "static int stub(void) { return 34; }\n";
  for (const std::string& name : names)
    source += fmt::format("int {}(void) __attribute__((alias(\"stub\")));\n", name);
  return source;
}

CudaToolkit made_linkable(CudaToolkit toolkit, const HostCompiler& compiler, const Variables& variables) {
  const bool own = toolkit.root.parent_path() == own_toolkits_folder();
  const bool versioned_only =
      !is_file(toolkit.libraries / "libcudart.so") &&
      is_file(toolkit.libraries / fmt::format("libcudart.so.{}", toolkit.version.major()));
  if (!own && !versioned_only) return toolkit;

  const FileLock lock(own_toolkits_folder() / ".links.lock", "");
  if (own) {
    patch_math_declarations(toolkit.include);
  } else {
    const std::string identity = fmt::format("{} {}", toolkit.root, toolkit.version.to_string());
    const Path mirror = own_toolkits_folder() / "links" / sha256_hex(identity).substr(0, 12);
    mirror_toolkit(toolkit.root, mirror);
    toolkit.root = mirror;
    toolkit.nvcc = mirror / "bin" / "nvcc";
    toolkit.include = mirror / "include";
    toolkit.libraries = mirror / "lib64";
  }
  build_driver_stub(toolkit, compiler, variables);
  return toolkit;
}

}  // namespace gpuwheel::toolchain
