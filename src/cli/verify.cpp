#include "verify/verify.h"

#include "base/error.h"
#include "cli/commands.h"
#include "cli/gpu_option.h"
#include "io/pattern.h"
#include "io/report.h"
#include "platform/files.h"

namespace gpuwheel::cli {
namespace {

// An sdist beside the wheels is none.
bool is_library_archive(const Path& path) {
  return includes({".7z", ".zip", ".zst"}, path.extension().string());
}

// Also `a.whl.part` and `a.whl.zip`, which must not pass without the checks of a wheel.
bool is_meant_as_wheel(const Path& path) {
  return contains(lower(path.filename().string()), ".whl");
}

std::vector<Path> wheels_to_verify(const Strings& names) {
  std::vector<Path> wheels;
  for (const Path& name : expand_patterns(names)) {
    const std::size_t before = wheels.size();
    if (is_file(name)) wheels.emplace_back(name);
    for (const Path& path : is_folder(name) ? list_folder(name) : std::vector<Path>{})
      if (path.extension() == ".whl" || is_library_archive(path)) wheels.push_back(path);
    if (wheels.size() == before) throw Error::usage(fmt::format("there is no wheel at `{}`", name));
  }
  return wheels;
}

Outcome run_verify(const Arguments& arguments) {
  const verify::Options options{.archs = read_gpus(arguments, "--arch"),
                                .require_device_code = !arguments.has("--allow-no-device-code"),
                                .backend = std::nullopt,
                                .gpus = read_gpus(arguments, "--gpu"),
                                .against = expand_to_one(arguments.text("--against")),
                                .debug = arguments.has("--debug-build"),
                                .strict = arguments.has("--strict")};
  Outcome outcome;
  Value findings = Value::array();
  for (const Path& wheel : wheels_to_verify(arguments.list("FILE"))) {
    const verify::Report result =
        (is_meant_as_wheel(wheel) ? verify::verify_wheel : verify::verify_library)(wheel, options);
    const bool failed = has_error(result.findings);
    if (failed) outcome.status = 1;
    for (const Finding& finding : result.findings) {
      outcome.text += report::format_finding(finding);
      findings.push(to_value(finding).set("file", wheel));
    }
    outcome.text += fmt::format("{}: {}\n", printable(wheel.string()), failed ? "failed" : "ok");
  }
  outcome.json = Value::table({{"ok", outcome.status == 0}, {"findings", findings}});
  return outcome;
}

}  // namespace

CommandSpec verify_command() {
  return {.name = "verify",
          .summary = "Check from its files alone that a wheel will install, load and run",
          .example =
              "gpuwheel verify dist --arch \"8.6 9.0\"\n"
              "gpuwheel verify flash_attn-2.8.3-cp312-cp312-win_amd64.whl --gpu \"RTX 4090\" --against .venv",
          .options =
              {{.name = "FILE",
                .help = "A wheel, a folder of wheels, a library or its archive",
                .repeats = true,
                .required = true},
               {"--arch", "LIST", "Architectures that need machine code", true},
               {"--gpu", "NAME", "A GPU that must be able to run it, or `native`", true},
               {"--against", "PATH",
                "Resolve its imports in a Python environment, a folder that holds torch/, or a torch wheel"},
               {"--allow-no-device-code", "", "The package compiles its kernels at run time"},
               {"--strict", "", "Refuse what `gpuwheel build` refuses in a wheel that it has just built"},
               {"--debug-build", "", "Allow Visual C++'s debug runtime"}},
          .failure_json = Value::table({{"ok", false}, {"findings", Value::array()}}),
          .run = run_verify};
}

}  // namespace gpuwheel::cli
