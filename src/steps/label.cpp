#include "steps/label.h"

#include "base/error.h"
#include "inspect/run_paths.h"
#include "plan/label.h"
#include "verify/torch_pin.h"
#include "wheel/dist_info.h"
#include "wheel/name.h"
#include "wheel/retag.h"

namespace gpuwheel::steps {
namespace {

// No file of torch's tells, so this costs an import.
bool uses_cxx11_abi(const environment::Session& session) {
  const Captured answer = capture(session.command(
      {"python", "-c", "import torch; print(torch._C._GLIBCXX_USE_CXX11_ABI)"}, gpuwheel_home()));
  if (answer.status != 0)
    throw Error("cannot import torch to ask for its C++ ABI", std::string(trim(answer.err)));
  return trim(answer.out).ends_with("True");
}

std::string torch_requirement(plan::TorchPin pin, const std::string& torch, const inspect::Modules& modules,
                              const wheel::Label& label) {
  if (pin == plan::TorchPin::automatic) return verify::torch_pin(modules, torch, label);
  if (pin == plan::TorchPin::none) return {};
  if (pin == plan::TorchPin::exact) return "torch==" + torch;
  return fmt::format("torch=={}.*", Version::leading(torch).series().to_string());
}

}  // namespace

std::string build_date() {
  using namespace std::chrono;
  const std::optional<std::int64_t> fixed = parse_integer(variable("SOURCE_DATE_EPOCH"));
  static const year_month_day date(
      floor<days>(fixed ? sys_seconds(seconds(*fixed)) : floor<seconds>(system_clock::now())));
  return fmt::format("{:04}{:02}{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

Path label_wheel(const Path& wheel, const resolve::Recipe& recipe, const toolchain::Toolchain& toolchain,
                 const Origin& origin, const environment::Session& session, const Path& folder) {
  const plan::LabelFacts facts{[&] { return uses_cxx11_abi(session); },
                               [&] { return origin.project->snapshot.commit.substr(0, 7); }, build_date()};
  wheel::RetagOptions options;
  options.normalise = true;
  if (!recipe.cell.target.glibc.empty() && wheel::WheelName::of(wheel).platform != "any")
    options.platform = recipe.cell.target.to_string();
  options.local = plan::after_own_local(wheel::WheelName::of(wheel).local(),
                                        plan::expand_label(recipe.settings.label, recipe.cell, facts));
  const inspect::Modules modules = inspect::read_modules(wheel, {binary::Depth::linkage});
  const environment::Torch& torch = *session.python().torch;
  options.torch_version = torch.full_version;
  options.torch_requirement = torch_requirement(recipe.settings.pin_torch, torch.version, modules,
                                                wheel::Label::parse(*options.local));
  for (const inspect::Module& module : modules)
    if (inspect::has_fixed_run_path(module))
      options.edits[module.path] = [installed = wheel::installed_name(module.path)](std::string& bytes) {
        inspect::remove_fixed_run_paths(bytes, installed);
      };
  options.dist_info_files["gpuwheel.json"] = to_json(build_record(recipe, toolchain, origin));
  return wheel::retag(wheel, options, folder);
}

}  // namespace gpuwheel::steps
