#include "environment/python.h"

#include "base/embedded.h"
#include "base/error.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "platform/process.h"

namespace gpuwheel::environment {
namespace {

// The quoted value of `name = '...'` or `name: Type = '...'`; empty for None.
std::string assigned_text(const Strings& lines, std::string_view name) {
  for (std::string_view line : lines) {
    if (!consume(line, name) || !(trim(line).starts_with('=') || trim(line).starts_with(':'))) continue;
    const std::string_view value = trim(line.substr(line.find('=') + 1));
    if (value.starts_with('\'') || value.starts_with('"'))
      return std::string(value.substr(1, value.find(value[0], 1) - 1));
  }
  return {};
}

std::optional<Path> interpreter_in(const Path& prefix) {
  for (const Path& candidate : {prefix / "bin" / "python", prefix / "bin" / "python3",
                                prefix / "Scripts" / "python.exe", prefix / "python.exe"})
    if (is_executable(candidate)) return candidate;
  return std::nullopt;
}

}  // namespace

std::optional<Torch> read_torch(const Path& folder) {
  if (!is_file(folder / "version.py")) return std::nullopt;
  std::optional<Torch> torch = parse_torch_version(read_text(folder / "version.py"));
  if (torch) torch->folder = folder;
  return torch;
}

std::optional<Torch> parse_torch_version(std::string_view version_py) {
  const Strings lines = split_lines(version_py);
  Torch torch{.full_version = assigned_text(lines, "__version__")};
  if (torch.full_version.empty()) return std::nullopt;
  torch.version = torch.full_version.substr(0, torch.full_version.find('+'));
  if (const std::string hip = assigned_text(lines, "hip"); !hip.empty()) {
    // The label names the ROCm release, which can differ from the version of HIP in it.
    std::string_view label = std::string_view(torch.full_version).substr(torch.version.size());
    Version release = consume(label, "+rocm") ? Version::leading(label) : Version{};
    if (release.empty()) release = Version::leading(assigned_text(lines, "rocm")).series();
    torch.backend = {Backend::Kind::rocm, release.major() == 0 ? Version::leading(hip).series() : release};
  } else if (const std::string cuda = assigned_text(lines, "cuda"); !cuda.empty()) {
    torch.backend = {Backend::Kind::cuda, Version::leading(cuda).series()};
  }
  return torch;
}

Python probe_python(const Path& where) {
  const auto refuse = [&](const std::string& cause) {
    return Error::usage(fmt::format("cannot use `{}` as a Python", where), cause,
                        "name an interpreter, the folder of an environment, or a version such as 3.12");
  };
  const std::optional<Path> program =
      is_folder(where) ? interpreter_in(where) : find_program(where.string(), Variables::inherited());
  if (!program)
    throw refuse(is_folder(where) ? "that folder holds no interpreter" : "there is no such program");
  const Captured answer =
      capture({{program->string(), "-E", "-B", "-c", std::string(embedded_file("python/probe.py"))}},
              std::chrono::seconds(60));
  // A sitecustomize module may print first.
  const Strings lines = split(answer.out, "\r\n");
  if (answer.status != 0 || lines.empty() || !lines.back().starts_with('{'))
    throw refuse(
        fmt::format("it ended with status {} and gave no answer. {}", answer.status, trim(answer.err)));

  const Value facts = parse_json(lines.back(), "Python's answer");
  Python python{
      .executable = facts["executable"].text(),
      .version = {Version::leading(facts["version"].text()).series(), facts["free_threaded"].boolean()},
      .full_version = facts["version"].text(),
      .prefix = facts["prefix"].text(),
      .base_prefix = facts["base_prefix"].text(),
      .include = facts["include"].text(),
      .scripts = facts["scripts"].text(),
      .site = facts["site"].text(),
      .data = facts["data"].text(),
      .externally_managed = facts["managed"].boolean()};
  for (const std::string& folder : facts["path"].strings()) python.import_path.emplace_back(folder);
  if (facts["torch"].is_string()) python.torch = read_torch(facts["torch"].text());
  return python;
}

bool has_development_files(const Python& python) {
  const std::string library = python.version.library_stem() + ".lib";
  return is_file(python.include / "Python.h") &&
         (host_os() != Os::windows || is_file(python.base_prefix / "libs" / library));
}

std::optional<Python> active_python() {
  for (const std::string& where :
       Strings{variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), "python", "python3"}) {
    try {
      // A folder named `python` in the working folder is not meant.
      const auto program =
          where.starts_with("python") ? find_program(where, Variables::inherited()) : Path(where);
      if (program && !program->empty()) return probe_python(*program);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): such as Windows's placeholder for the Store
    }
  }
  return std::nullopt;
}

}  // namespace gpuwheel::environment
