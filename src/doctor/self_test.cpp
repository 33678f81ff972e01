#include "doctor/self_test.h"

#include <algorithm>
#include <set>

#include "base/about.h"
#include "base/error.h"
#include "inspect/module.h"
#include "io/report.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/process.h"

namespace gpuwheel::doctor {
namespace {

// The standard headers are there for their checks of the compiler's version.
constexpr std::string_view self_test_host = "#include <utility>\nextern \"C\" float factor() { return 2; }\n";
constexpr std::string_view self_test_kernel = R"(#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#include <utility>
extern "C" float factor();
__global__ void scale(float* x, float by) { x[threadIdx.x] *= by; }
extern "C" void launch(float* x) { scale<<<1, 32>>>(x, factor()); }
)";

struct NamedCommand {
  std::string name;
  Strings argv;
};

Arch arch_to_try(const resolve::Recipe& recipe) {
  if (!recipe.cell.archs.empty()) return recipe.cell.archs.front();
  return recipe.choice.rocm ? Arch{.gfx = "gfx1030"} : Arch{80};
}

std::vector<NamedCommand> self_test_commands(Os os, const toolchain::Toolchain& tools, const Arch& arch,
                                             const std::string& library) {
  const bool windows = os == Os::windows;
  const std::string host = tools.host_compiler.string();
  const std::string gpu = tools.gpu_compiler.string();
  std::vector<NamedCommand> commands = {
      {"compile C++", windows ? Strings{host, "/nologo", "/MD", "/EHsc", "/c", "host.cpp", "/Fohost.obj"}
                              : Strings{host, "-fPIC", "-c", "host.cpp", "-o", "host.o"}}};
  if (gpu.empty()) return commands;

  const std::string suffix = windows ? ".obj" : ".o";
  Strings flags = {gpu};
  if (arch.is_amd()) {
    flags.push_back("--offload-arch=" + arch.gfx);
    flags.emplace_back(windows ? "-fms-runtime-lib=dll" : "-fPIC");
  } else {
    const std::string number = arch.code_name().substr(3);
    flags.insert(flags.end(), {fmt::format("-gencode=arch=compute_{0},code=sm_{0}", number), "-Xcompiler",
                               windows ? "/MD" : "-fPIC", "--cudart=shared", "--cudadevrt=none"});
  }
  const auto with = [&](const Strings& more) {
    Strings argv = flags;
    append(argv, more);
    return argv;
  };
  commands.push_back({"compile the kernel", with({"-c", "kernel.cu", "-o", "kernel" + suffix})});
  commands.push_back({"link", with({"--shared", "kernel" + suffix, "host" + suffix, "-o", library})});
  return commands;
}

SelfTestStep inspect_library(const Path& library, const Arch& arch) {
  Strings codes;
  for (const auto& code : inspect::codes_of(inspect::read_modules(library)))
    codes.push_back(code.arch.code_name());
  return {.name = "inspect",
          .passed = includes(codes, arch.code_name()),
          .output = codes.empty() ? "the library holds no device code"
                                  : "the library holds " + join_words(codes, "and")};
}

void try_tools(Os os, const resolve::Recipe& recipe, std::vector<SelfTestStep>& steps) {
  // A self-test downloads nothing.
  toolchain::Request request = recipe.request;
  request.may_install = false;
  steps.push_back({.name = "activate"});
  const toolchain::Toolchain tools =
      toolchain::activate_choice(request, toolchain::choose(*recipe.machine, request));
  steps.back() = {.name = "activate", .passed = true, .output = tools.summary};

  const TemporaryFolder work(gpuwheel_home() / "tmp");
  write_file(work.path() / "host.cpp", self_test_host);
  write_file(work.path() / "kernel.cu", self_test_kernel);
  const Arch arch = arch_to_try(recipe);
  const std::string library = os == Os::windows ? "kernel.dll" : "kernel.so";
  for (const auto& [name, argv] : self_test_commands(os, tools, arch, library)) {
    report::status("Self-test: " + name);
    steps.push_back({.name = name, .command = display_command(argv)});
    const Captured result = capture({argv, work.path(), tools.variables});
    steps.back().passed = result.status == 0;
    steps.back().output = trim(decode_text(result.out + result.err));
    if (result.status != 0) return;
  }
  if (tools.gpu_compiler.empty()) return;
  steps.push_back({.name = "inspect"});
  steps.back() = inspect_library(work.path() / library, arch);
}

}  // namespace

std::vector<SelfTestStep> run_self_test(Report& report) {
  std::vector<SelfTestStep> all;
  std::set<std::string> tried;
  for (const resolve::Recipe& recipe : report.recipes) {
    if (!tried.insert(toolchain::summarise(recipe.choice)).second) continue;
    std::vector<SelfTestStep> steps;
    try {
      try_tools(report.machine.os, recipe, steps);
    } catch (const Error& error) {
      steps.back().passed = false;
      steps.back().output = error.message();
    }
    for (SelfTestStep& step : steps) step.backend = recipe.cell.backend.to_string();
    if (const SelfTestStep& last = steps.back(); !last.passed)
      report.findings.insert(
          report.findings.begin(),
          {"self-test-failed", Severity::error,
           fmt::format("the self-test for {} failed at the step `{}`", last.backend, last.name),
           "if the other findings do not explain it, paste this whole report into a bug report"});
    append(all, steps);
  }
  return all;
}

std::string describe(const Report& report, const std::vector<SelfTestStep>& steps) {
  constexpr std::size_t most_lines = 40;
  std::string text = fmt::format("gpuwheel {} on {}\n\nSelf-test\n", program_version(), to_string(host_os()));
  if (steps.empty()) text += "  not run: no cell is for this system\n";
  for (const SelfTestStep& step : steps) {
    text += fmt::format("  {:<6}  {}: {}\n", step.passed ? "ok" : "FAILED", step.backend, step.name);
    if (!step.command.empty()) text += fmt::format("          $ {}\n", step.command);
    Strings lines = step.passed && !step.command.empty() ? Strings{} : split(step.output, "\n");
    lines.resize(std::min(lines.size(), most_lines));
    for (const std::string& line : lines) text += fmt::format("          {}\n", printable(line));
  }
  text += "\n" + describe(report);
  const std::string home = user_home().string();
  return home.size() > 3 ? replace_all(text, home, "~") : text;
}

Value to_value(const std::vector<SelfTestStep>& steps) {
  Value list = Value::array();
  for (const SelfTestStep& step : steps)
    list.push(Value::table({{"backend", step.backend},
                            {"step", step.name},
                            {"ok", step.passed},
                            {"command", step.command},
                            {"output", step.output}}));
  return list;
}

}  // namespace gpuwheel::doctor
