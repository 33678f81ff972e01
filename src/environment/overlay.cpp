#include "environment/overlay.h"

#include "base/error.h"
#include "base/secrets.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/scripts.h"
#include "io/secret_variables.h"
#include "io/staged.h"
#include "io/uv.h"
#include "platform/http.h"

namespace gpuwheel::environment {
namespace {

struct UvVariables {
  Variables with_credentials;
  Variables without_credentials;
  Strings withheld;  // the names that differ between the two
};

// `build` is what the project's own build gets, so a credential that the user passed with --env stays.
UvVariables variables_for_uv(const Variables& build) {
  const Variables all = *uv_command({}).variables;
  const Variables known = pass_variables(all, "").variables;
  UvVariables uv{known, known, {}};
  for (const auto& [name, value] : all.entries()) {
    if (!matches_any(name, "UV_* NETRC SSH_AUTH_SOCK") || name.starts_with("UV_PUBLISH_")) continue;
    // uv_command() gives pip's index to uv under uv's name.
    const std::string origin = variable(name).empty() ? "PIP_INDEX_URL" : name;
    uv.with_credentials.set(name, value);
    if (!name.starts_with("UV_") || !is_credential(name, value) || build.get(origin) == value) {
      uv.without_credentials.set(name, value);
      continue;
    }
    uv.withheld.push_back(origin);
    // An index stays in its place, or uv would look for a private package on the public index.
    if (const std::string masked = mask_urls(value); masked != value)
      uv.without_credentials.set(name, replace_all(replace_all(masked, "://***@", "://"), "?***", ""));
    else if (const std::size_t host = value.find("://");
             host != std::string::npos)  // the token is in the path
      uv.without_credentials.set(name, value.substr(0, value.find('/', host + 3)) + "/withheld");
  }
  return uv;
}

}  // namespace

bool cleared_broken_bytecode(std::string_view output) {
  if (!contains(output, "EOFError: marshal data too short") && !contains(output, "EOFError: EOF read where"))
    return false;
  remove_quietly(gpuwheel_home() / "pyc");
  return true;
}

Strings without_torch() {
  const Path file = gpuwheel_home() / "scripts" / "without-torch.txt";
  if (!is_file(file)) write_file(file, "torch; sys_platform == 'never'\n");
  // Relative to where uv runs, because it splits this option's value at spaces.
  return {"--overrides", "scripts/without-torch.txt"};
}

Session::Session(Python python, Variables variables, Runner run)
    : python_(std::move(python)), variables_(std::move(variables)), run_(std::move(run)) {
  for (const char* name : {"PYTHONHOME", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "GPUWHEEL_OVERLAYS"})
    variables_.unset(name);
  // Bytecode makes importing torch three times quicker, but must not be written into the user's folders.
  variables_.set("PYTHONPYCACHEPREFIX", (gpuwheel_home() / "pyc").string());
  variables_.set("PYTHONUNBUFFERED", "1");
  variables_.set("PYTHONIOENCODING", "utf-8:replace");
  variables_.prepend_folder("PATH", python_.scripts);
  variables_.prepend_folder("PATH", python_.executable.parent_path());
}

void Session::add_folder(const Path& folder) {
  variables_.prepend_folder("PYTHONPATH", folder);
  variables_.prepend_folder("GPUWHEEL_OVERLAYS", folder);
  variables_.prepend_folder("PATH", folder / "bin");
}

Strings Session::require(const Strings& requirements, const std::string& purpose) {
  if (requirements.empty()) return {};
  const Command check = script("requirements", requirements, gpuwheel_home());
  Captured checked = capture(check);
  if (cleared_broken_bytecode(checked.err)) checked = capture(check);
  const Strings lines = split(checked.out, "\r\n");
  if (checked.status != 0 || lines.empty())
    throw Error(fmt::format("cannot read the {}", purpose), std::string(trim(checked.err)));
  const Value answer = parse_json(lines.back(), "the list of missing packages");
  const Strings missing = answer["missing"].strings();
  for (const std::string& limit : answer["limits"].strings()) limits_ += limit + "\n";
  if (!missing.empty()) add_overlay(missing, purpose);
  return answer["torch"].strings();
}

void Session::add_wheels(const std::vector<Path>& wheels, const std::string& purpose) {
  if (wheels.empty()) return;
  for (const Path& wheel : wheels) {
    wheels_.push_back(wheel.string());
    wheel_hashes_ += sha256_file(wheel);
  }
  add_overlay({}, purpose);
}

void Session::add_overlay(Strings requirements, const std::string& purpose) {
  const std::string key = fmt::format("{}\n{}\n{}\n{}{}", python_.executable, python_.full_version, limits_,
                                      join(requirements, "\n"), wheel_hashes_);
  // Each overlay gets the wheels again, so that uv refuses a requirement for another release of such a wheel.
  append(requirements, wheels_);
  const Path folder = gpuwheel_home() / "overlays" / sha256_hex(key).substr(0, 10);
  const FileLock lock(folder.string() + ".lock", "the " + purpose);
  if (!is_folder(folder)) install(requirements, folder, purpose);
  add_folder(folder);
}

void Session::install(const Strings& requirements, const Path& overlay, const std::string& purpose) const {
  const TemporaryFolder staged(overlay.parent_path());
  const Path packages = staged.path() / "all";
  // An overlay hides the environment's packages, and so must keep the version bounds that the hidden packages
  // met.
  write_file(staged.path() / "limits.txt", limits_ + "torch\n");  // uv warns of an empty file
  const std::string limits = fmt::format("overlays/{}/limits.txt", staged.path().filename());

  Strings arguments = {"pip",      "install",        "--python", python_.executable.string(),
                       "--target", packages.string()};
  for (const Strings& more : {without_torch(), Strings{"--constraints", limits}}) append(arguments, more);
  Strings names = requirements;
  for (std::string& name : names)
    if (includes(wheels_, name)) name = Path(name).filename().string();
  const auto run_uv = [&](const Strings& options, const Variables& variables) {
    Strings all = arguments;
    for (const Strings& more : {options, Strings{"--"}, requirements}) append(all, more);
    Command command = uv_command(all);
    command.variables = variables;
    run_("installing " + join(names, ", "), command, "cannot install the " + purpose);
  };

  // The project chose these packages, and uv runs the setup.py of each that has no wheel. So uv gets the
  // credentials of the user's index only while it may take nothing but wheels.
  const UvVariables uv = variables_for_uv(variables_);
  const auto takes_wheels_alone = [&] {
    try {
      run_uv({"--no-build", "--no-sources"}, uv.with_credentials);
      return true;
    } catch (const Error& error) {
      if (error.id() == network_failure) throw;
      return false;
    }
  };
  if (uv.withheld.empty() || !takes_wheels_alone()) {
    try {
      run_uv({}, uv.without_credentials);
    } catch (const Error& error) {
      if (uv.withheld.empty()) throw;
      throw Error(
          error.what(), error.cause(),
          fmt::format("a package that has no wheel is fetched and built without your index's credentials; if "
                      "you trust the project, add `--env {}`\n{}",
                      join(uv.withheld, " --env "), error.hint()))
          .with_id(error.id());
    }
  }
  replace_file(packages, overlay);
}

Command Session::command(Strings argv, const Path& folder) const {
  if (!argv.empty() && (argv.front() == "python" || argv.front() == "python3"))
    argv.front() = python_.executable.string();
  return {std::move(argv), folder, variables_, true};
}

Command Session::script(std::string_view name, const Strings& arguments, const Path& folder) const {
  Strings argv{"python", (scripts_folder() / "start.py").string(), std::string(name)};
  append(argv, arguments);
  return command(argv, folder);
}

}  // namespace gpuwheel::environment
