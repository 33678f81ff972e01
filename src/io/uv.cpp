#include "io/uv.h"

#include "io/own_uv.h"
#include "platform/files.h"
#include "platform/http.h"

namespace gpuwheel {
namespace {

Variables& uv_settings() {
  static Variables settings;
  return settings;
}

}  // namespace

void set_uv_variables(const Variables& settings) {
  uv_settings() = settings;
}

std::optional<Path> find_uv() {
  const Variables variables = Variables::inherited();
  if (const std::string chosen = variables.get("GPUWHEEL_UV"); !chosen.empty())
    return find_program(chosen, variables);
  const std::string name = program_name("uv");
  for (const Path& candidate :
       {own_executable().parent_path() / name, find_program("uv", variables).value_or(""),
        user_home() / ".local" / "bin" / name})
    if (is_executable(candidate)) return candidate;
  const Path own = own_uv_path();
  return is_executable(own) ? std::optional(own) : std::nullopt;
}

Command uv_command(const Strings& arguments) {
  std::optional<Path> uv = find_uv();
  if (!uv) {
    if (const std::string reason = why_uv_download_is_forbidden(); !reason.empty())
      throw Error("cannot find uv, which gpuwheel uses to make environments", reason,
                  std::string(how_to_get_uv));
    uv = download_uv();
  }
  create_folder(gpuwheel_home());
  Command command{{std::filesystem::absolute(*uv).string()}, gpuwheel_home(), Variables::inherited()};
  append(command.argv, arguments);
  for (const char* name :
       {"VIRTUAL_ENV", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_TORCH_BACKEND", "PYTHONHOME", "PYTHONPATH"})
    command.variables->unset(name);
  // People who build wheels have often set up their mirror for pip alone.
  const std::string pip_index = variable("PIP_INDEX_URL");
  if (!pip_index.empty() && variable("UV_DEFAULT_INDEX").empty() && variable("UV_INDEX_URL").empty())
    command.variables->set("UV_DEFAULT_INDEX", pip_index);
  for (const auto& [name, value] : uv_settings().entries()) {
    if (value.empty())
      command.variables->unset(name);
    else
      command.variables->set(name, value);
  }
  return command;
}

Error uv_failure(const std::string& subject, std::string_view output, std::string hint) {
  const std::string cause(trim(output));
  if (!contains(cause, "error sending request for url")) return Error(subject, cause, std::move(hint));
  return Error(subject, cause, "check the connection, the proxy and the package index")
      .with_id(network_failure);
}

}  // namespace gpuwheel
