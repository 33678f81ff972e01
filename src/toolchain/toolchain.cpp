#include "toolchain/toolchain.h"

#include "base/error.h"
#include "io/report.h"
#include "toolchain/activate.h"
#include "toolchain/install.h"
#include "toolchain/search.h"
#include "toolchain/wheel_layout.h"

namespace gpuwheel::toolchain {
namespace {

Choice choose_or_throw(const Machine& machine, const Request& request) {
  Choice choice = choose(machine, request);
  for (const Finding& finding : choice.findings)
    if (finding.severity == Severity::error)
      throw Error(finding.message, "", finding.hint).with_id(finding.id);
  return choice;
}

void install_for(const Request& request, const Choice& choice) {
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
    throw error.with_id(request.backend.is_cuda() ? "cuda-not-found" : "rocm-not-found");
  }
}

void finish_unix_choice(Choice& choice, const Variables& variables) {
  HostCompiler& compiler = *choice.compiler;
  if (compiler.version.size() == 1)
    compiler.version = read_unix_compiler(compiler.cxx, variables).value_or(compiler).version;
  if (choice.cuda) choice.cuda = made_linkable(*choice.cuda, compiler, variables);
}

}  // namespace

Toolchain prepare_toolchain(const Request& request) {
  Machine machine = survey(request);
  Choice choice = choose_or_throw(machine, request);
  if (choice.must_install) {
    install_for(request, choice);
    Request installed = request;
    installed.may_install = false;
    machine = survey(installed);
    choice = choose_or_throw(machine, installed);
  }
  if (machine.os == Os::linux) finish_unix_choice(choice, request.variables);
  return activate(machine.os, choice, request.variables);
}

}  // namespace gpuwheel::toolchain
