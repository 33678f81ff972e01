#include "toolchain/toolchain.h"

#include "base/error.h"
#include "io/report.h"
#include "toolchain/activate.h"
#include "toolchain/install.h"
#include "toolchain/manylinux.h"
#include "toolchain/search.h"
#include "toolchain/wheel_layout.h"

namespace gpuwheel::toolchain {
namespace {

void throw_first_error(const Choice& choice) {
  for (const Finding& finding : choice.findings)
    if (finding.severity == Severity::error)
      throw Error(finding.message, "", finding.hint).with_id(finding.id);
}

void finish_unix_choice(Choice& choice, const Variables& variables) {
  HostCompiler& compiler = *choice.compiler;
  if (compiler.is_manylinux) install_manylinux_compiler(compiler);
  if (compiler.version.size() == 1)
    compiler.version = read_unix_compiler(compiler.cxx, variables).value_or(compiler).version;
  if (choice.cuda) choice.cuda = made_linkable(*choice.cuda, compiler, variables);
}

}  // namespace

void install_choice(const Request& request, const Choice& choice) {
  throw_first_error(choice);
  for (const Finding& finding : choice.findings)
    if (finding.severity == Severity::warning) report::note(finding.message);
  try {
    install_toolkit({.backend = request.backend,
                     .with_libraries = !request.torch_version.empty(),
                     .archs = request.archs,
                     .mirror = mirror_from(Variables::inherited(), request.backend),
                     .python_prefix = request.python_prefix,
                     .import_path = request.import_path,
                     .cuda_libraries = request.cuda_libraries});
  } catch (const Error& error) {
    throw error.with_id(request.backend.is_cuda() ? FindingId("cuda-not-found")
                                                  : FindingId("rocm-not-found"));
  }
}

Toolchain activate_choice(const Request& request, Choice choice) {
  throw_first_error(choice);
  if (host_os() == Os::linux) finish_unix_choice(choice, request.variables);
  return activate(host_os(), choice, request.variables);
}

}  // namespace gpuwheel::toolchain
