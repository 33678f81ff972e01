#include "compile/slim_pass.h"

#include <algorithm>

#include "compile/header_overlay.h"
#include "compile/key.h"
#include "compile/stages.h"
#include "engine/key.h"
#include "platform/file_lookup.h"

namespace gpuwheel::compile {
namespace {

// Below torch's include folder: the values, types and operators of its script interpreter, and the code that
// registers operators and autograd functions.
constexpr std::string_view seldom_run_headers =
    "aten/core/ivalue* aten/core/*_type*.h aten/core/function* aten/core/builtin_function.h aten/core/list* "
    "aten/core/dict* aten/core/dispatch/* aten/core/boxing/* aten/core/op_registration/* "
    "aten/record_function.h torch/library.h torch/custom_class* torch/csrc/jit/* torch/csrc/dynamo/* "
    "torch/csrc/autograd/function.h torch/csrc/autograd/node.h torch/csrc/autograd/custom_function.h";

// Compilers respell a path in many ways.
std::string comparable(const std::string& path) {
  return lower(std::filesystem::absolute(replace_all(path, "\\", "/")).lexically_normal().generic_string());
}

std::string as_prefix(const std::string& folder) {
  return comparable(folder + "/");
}

bool holds_torch(const std::string& folder) {
  return is_file(Path(folder) / "ATen" / "ATen.h") || is_file(Path(folder) / "torch" / "extension.h");
}

bool holds_a_toolkit(const std::string& folder) {
  return std::ranges::any_of(
      Strings{"cuda_runtime.h", "hip/hip_runtime.h", "thrust/version.h", "cublas_v2.h"},
      [&](const std::string& header) { return is_file(Path(folder) / header); });
}

bool lies_in_any(const std::string& file, const Strings& prefixes) {
  return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return file.starts_with(prefix); });
}

}  // namespace

bool can_reach_torch_or_python(const Invocation& invocation) {
  return !python_folder(invocation.folders).empty() || std::ranges::any_of(invocation.folders, holds_torch);
}

Cutting deepest_cutting(const Invocation& invocation) {
  // On Windows torch's classes are imported. The compiler may then learn from a body without emitting it.
  if (invocation.is_for_windows() || invocation.family == Family::msvc) return Cutting::declarations;
  // Without its body, a function would draw a warning for each parameter.
  const bool warns = std::ranges::any_of(invocation.flags, [](const std::string& flag) {
    return matches_any(flag, "*-Wextra* *-Wunused-parameter* *-Weverything*");
  });
  return warns ? Cutting::declarations : Cutting::bodies_too;
}

SlimPass::SlimPass(const Invocation& invocation, const Strings& own_folders, Cutting cutting)
    : invocation_(&invocation), cutting_(cutting), libraries_{as_prefix(overlays_folder().string())} {
  if (const std::string python = python_folder(invocation.folders); !python.empty())
    python_ = as_prefix(python);
  Strings named;
  for (const std::string& folder : invocation.folders) {
    named.push_back(as_prefix(folder));
    if (holds_torch(folder)) torch_.push_back(named.back());
    if (holds_torch(folder) || holds_a_toolkit(folder)) libraries_.push_back(named.back());
  }
  for (const std::string& folder : own_folders)
    if (!includes(named, as_prefix(folder))) libraries_.push_back(as_prefix(folder));
  if (invocation.is_for_windows() || invocation.family == Family::msvc)
    for (const std::string& folder : split(invocation.variables.get("INCLUDE"), ";"))
      libraries_.push_back(as_prefix(folder));
  // GCC names a system header by its real path if that is shorter, as below the link /usr/local/cuda.
  for (const std::string& folder : own_folders) {
    std::error_code missing;
    const Path real = std::filesystem::canonical(folder, missing);
    if (!missing && includes(libraries_, as_prefix(folder))) libraries_.push_back(as_prefix(real.string()));
  }
  // The source's own folder is the project's, wherever it lies.
  std::erase_if(libraries_, [&](const std::string& prefix) { return named.front().starts_with(prefix); });
}

slim::Origin SlimPass::origin_of(const std::string& file) const {
  if (file.starts_with('<')) return slim::Origin::library;
  if (file.empty()) return slim::Origin::project;
  const std::string path = comparable(file);
  // Debian keeps the real pyconfig.h in a folder of its own.
  std::string_view inside = path;
  if (glob_match("/usr/include/*/python3*/pyconfig.h", path) ||
      (!python_.empty() && consume(inside, python_) && is_pythons_own(inside)))
    return slim::Origin::python;
  if (contains(path, "/include/pybind11/")) return slim::Origin::python;
  for (const std::string& folder : torch_)
    if (path.starts_with(folder + "pybind11/")) return slim::Origin::python;
  return lies_in_any(path, libraries_) ? slim::Origin::library : slim::Origin::project;
}

bool SlimPass::is_seldom_run(const std::string& file) const {
  if (cutting_ != Cutting::bodies_too || file.empty()) return false;
  const std::string path = comparable(file);
  return std::ranges::any_of(torch_, [&](const std::string& folder) {
    return path.starts_with(folder) && matches_any(path.substr(folder.size()), seldom_run_headers);
  });
}

std::string SlimPass::preface(std::string_view text, slim::Target target) const {
  std::string lines;
  // cl has no option to skip its preprocessor, and CL or a response file may still define these.
  if (invocation_->family == Family::msvc)
    for (const std::string& definition : invocation_->definitions)
      lines += fmt::format("#undef {}\n", definition.substr(0, definition.find_first_of("=#(")));
  // With host code left out, what only that code uses would seem unused.
  if (target == slim::Target::device && cutting_ != Cutting::nothing)
    lines += fmt::format("{}\n#pragma nv_diag_suppress 177,550\n", text.substr(0, text.find('\n')));
  return lines;
}

SlimText SlimPass::run(std::string_view text, slim::Target target) const {
  const bool is_for_device = target != slim::Target::any_compiler;
  const bool is_first_cut = !is_for_device || target == slim::Target::device;
  const Invocation& invocation = *invocation_;
  const bool is_nvcc = invocation.family == Family::nvcc;
  // No map reaches device code, nor all debug information.
  const bool keeps_real_paths = invocation.keeps_real_paths() || is_for_device;
  const slim::Request request{
      .origin_of = [&](const std::string& file) { return origin_of(file); },
      .name_of =
          [&](const std::string& file) { return keeps_real_paths ? file : invocation.path_map.apply(file); },
      .cuts = cutting_ != Cutting::nothing,
      // Other objects may need what relocatable device code defines, and a debugger wants to see it all.
      .target = invocation.embeds_types ? slim::Target::any_compiler : target,
      .looks_up_late = invocation.is_for_windows() || invocation.family == Family::msvc,
      .expands_pragmas = !is_nvcc && invocation.family != Family::msvc,
      .is_seldom_run = [&](const std::string& file) { return is_first_cut && is_seldom_run(file); }};
  slim::Cut cut;
  try {
    cut = slim::cut(text, request);
  } catch (const slim::Doubt& doubt) {
    throw RunWhole(doubt.what());
  }
  if (contains(cut.text, ".incbin") || contains(cut.text, ".include \\\""))
    throw RunWhole("its assembly code may read a file");
  if (invocation.family == Family::msvc && !is_ascii(cut.text))
    throw RunWhole("cl may read its text in another encoding the second time");

  const slim::TextDigests& digests = cut.digests;
  const bool reads_places = is_for_device ? digests.device_reads_places : digests.reads_places;
  // The host compiler repeats the places of the front end before it, so the project's must be right.
  std::string places = is_for_device ? "" : digests.project_places;
  if ((invocation.embeds_paths || reads_places) && target != slim::Target::instance_list)
    places = digests.all_places;
  SlimText result{
      .text = preface(text, target) + cut.text,
      .digest = engine::digest_of_list({digests.meaning, places}),
      .loose_digest = engine::digest_of_list({digests.meaning_for_any_architectures, places, "loose"}),
      .places = digests.project_places,
      .launches = cut.launches};
  if (!is_first_cut) return result;
  // Under -g GCC names the working folder in a marker, and `#line` may name anything.
  FileLookup lookup;
  for (std::string& file : cut.files) {
    if (file.starts_with('<') || (lookup.kind(file) != FileStatus::Kind::file && !is_file(file))) continue;
    result.reads_torch_or_python = result.reads_torch_or_python || origin_of(file) == slim::Origin::python ||
                                   lies_in_any(comparable(file), torch_);
    result.files.push_back(std::move(file));
  }
  return result;
}

void check_slim_messages(std::string_view messages) {
  for (const std::string_view sign :
       {"but never defined", "-Wundefined-in", "referenced but not defined", "C4506", "C5046",
        "delete-incomplete", "C4150", "pointer to incomplete class"})
    if (contains(messages, sign)) throw RunWhole(fmt::format("the slim compile warned of `{}`", sign));
}

}  // namespace gpuwheel::compile
