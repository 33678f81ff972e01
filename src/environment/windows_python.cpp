#include "environment/windows_python.h"

#include "base/error.h"
#include "io/text_file.h"
#include "platform/system.h"

namespace gpuwheel::environment {
namespace {

Path windows_interpreter(const Path& where) {
  for (const Path& candidate : {where, where / "python.exe", where / "Scripts" / "python.exe"})
    if (lower(candidate.extension().string()) == ".exe" && is_file(candidate))
      return std::filesystem::absolute(candidate).lexically_normal();
  return {};
}

// An install has python312.dll beside its interpreter, and a virtual environment notes its version.
std::optional<PythonVersion> version_in(const Path& prefix) {
  for (const Path& file : list_folder(prefix))
    if (const std::string name = lower(file.filename().string());
        matches_any(name, "python3?*.dll") && name != "python3t.dll")
      if (auto version = PythonVersion::parse(file.stem().string().substr(std::string_view("python").size())))
        return version;
  if (!is_file(prefix / "pyvenv.cfg")) return std::nullopt;
  for (const std::string& line : split_lines(read_text(prefix / "pyvenv.cfg")))
    if (const Strings words = split(line, "= "); words.size() == 2 && words[0].starts_with("version"))
      return PythonVersion{Version::leading(words[1]).series()};
  return std::nullopt;
}

}  // namespace

bool is_windows_python_on_linux(const Path& where) {
  return host_os() == Os::linux && !windows_interpreter(where).empty();
}

Python read_windows_python(const Path& where) {
  Python python{.executable = windows_interpreter(where), .os = Os::windows};
  python.prefix = python.executable.parent_path();
  if (lower(python.prefix.filename().string()) == "scripts") python.prefix = python.prefix.parent_path();
  const std::optional<PythonVersion> version = version_in(python.prefix);
  if (!version)
    throw Error::usage(fmt::format("cannot use `{}` as a Python", where),
                       "neither a python3NN.dll nor a pyvenv.cfg tells its version",
                       "name the python.exe of a whole install, or a version such as 3.12");
  python.version = *version;
  python.full_version = version->to_string();
  python.torch = read_torch(python.prefix / "Lib" / "site-packages" / "torch");
  return python;
}

}  // namespace gpuwheel::environment
