#include "compile/python_reuse.h"

#include "compile/supervise.h"
#include "io/digest.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

HeaderFolders header_folders(const Invocation& invocation) {
  HeaderFolders folders{
      python_folder(invocation.folders), {}, invocation.folders, invocation.family != Family::nvcc};
  for (const std::string& folder : invocation.folders)
    if (is_file(Path(folder) / "ATen" / "ATen.h") && is_file(Path(folder) / "torch" / "extension.h"))
      folders.torch.push_back(folder);
  std::ranges::sort(folders.movable, std::greater(), &std::string::size);
  return folders;
}

// By the names of the passes.
Evidence combine(const std::map<std::string, Evidence>& passes) {
  Evidence all;
  if (passes.empty()) return {.objection = "the compiler left no preprocessed text"};
  for (const auto& [name, pass] : passes) {
    if (pass.digest.empty()) return {.objection = pass.objection};
    all.digest = sha256_hex(all.digest + name + pass.digest);
    all.library = std::max(all.library, pass.library);
    append(all.files, pass.files);
  }
  return all;
}

Evidence kept_evidence(const Invocation& invocation, const Path& scratch) {
  std::map<std::string, Evidence> passes;
  for (const Path& file : list_folder(scratch))
    if (const std::string name = file.filename().string();
        name.ends_with(".cpp1.ii") || name.ends_with(".cpp4.ii"))
      passes[name] = examine_preprocessed(read_file(file, gib), header_folders(invocation));
  return combine(passes);
}

Evidence evidence_after_compile(std::string_view object, const Invocation& invocation, QueuePlace& place,
                                const Path& scratch) {
  if (!may_serve_other_pythons(invocation)) return {.objection = "its options rule out sharing"};
  const bool nvcc = invocation.family == Family::nvcc;
  if (!names_python(object))
    return nvcc ? kept_evidence(invocation, scratch) : gather_evidence(invocation, place, scratch);
  const bool optimised = includes(invocation.flags, "-O2") || includes(invocation.flags, "-O3");
  // cl keeps unused inline functions at any optimisation, so there the advice would not help.
  if (nvcc && !optimised && !invocation.is_for_windows() &&
      !kept_evidence(invocation, scratch).digest.empty())
    return {.objection = std::string(unoptimised_host_code)};
  return {.objection = "its object has symbols of Python or pybind11"};
}

}  // namespace

bool may_serve_other_pythons(const Invocation& invocation) {
  return !invocation.embeds_types && invocation.family != Family::hip &&
         !python_folder(invocation.folders).empty();
}

bool is_python_header(const std::string& text, const Strings& folders) {
  const std::string python = python_folder(folders);
  return !python.empty() && text.starts_with(python + "/");
}

Inputs inputs_apart_from_python(const Inputs& inputs, const Strings& folders) {
  const auto python = std::ranges::find(folders, python_folder(folders)) - folders.begin();
  Inputs kept;
  for (const Input& input : inputs)
    if (!input.digest.empty() && input.folder != python && !input.name.ends_with("pyconfig.h"))
      kept.push_back(input);
  return kept;
}

Evidence gather_evidence(const Invocation& invocation, QueuePlace& place, const Path& scratch) {
  std::map<std::string, Evidence> passes;
  place.wait_for_turn();
  for (const Preprocessing& pass : preprocessing_passes(invocation, scratch)) {
    const Attempt done = supervise(place, scratch, [&](unsigned /*threads*/) { return pass.command; });
    if (done.output.status != 0) return {.objection = "the preprocessor failed"};
    passes[pass.name] = examine_preprocessed(done.output.out, header_folders(invocation));
  }
  return combine(passes);
}

void note_python_evidence(Entry& entry, std::string_view object, const Strings& files,
                          const Invocation& invocation, QueuePlace& place, const Path& scratch) {
  // An object that read none of Python's headers serves every Python as it is.
  if (std::ranges::none_of(files,
                           [](const std::string& file) { return lower(file).ends_with("pyconfig.h"); }))
    return;
  const Evidence evidence = evidence_after_compile(object, invocation, place, scratch);
  entry.without_python = evidence.digest;
  entry.python_objection = evidence.objection;
  entry.python_library = evidence.library;
}

}  // namespace gpuwheel::compile
