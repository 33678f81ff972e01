#include "compile/python_reuse.h"

#include "io/digest.h"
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

}  // namespace

Inputs inputs_apart_from_python(const Inputs& inputs, const Strings& folders) {
  const int python = python_folder_index(folders);
  Inputs kept;
  for (const Input& input : inputs) {
    // The evidence covers which headers the preprocessor found, but not what lies behind the driver.
    const bool is_about_search = input.kind == Input::Kind::twin || input.kind == Input::Kind::present ||
                                 input.kind == Input::Kind::no_file || input.kind == Input::Kind::no_folder;
    if (!is_about_search && input.folder != python && !input.name.ends_with("pyconfig.h"))
      kept.push_back(input);
  }
  return kept;
}

Evidence gather_evidence(const Invocation& invocation, Preprocessed& preprocessed) {
  if (preprocessed.passes().empty()) return {.why_not = "the preprocessor failed"};
  const HeaderFolders folders = header_folders(invocation);
  Evidence all;
  for (const auto& [name, text] : preprocessed.passes()) {
    const Evidence pass = examine_preprocessed(text, folders);
    if (pass.digest.empty()) return {.why_not = pass.why_not};
    all.digest = sha256_hex(all.digest + name + pass.digest);
    all.library = std::max(all.library, pass.library);
    append(all.files, pass.files);
  }
  return all;
}

PythonReuse python_reuse_of(const Invocation& invocation, const Strings& files, std::string_view object,
                            Preprocessed& preprocessed) {
  // An object that read none of Python's headers serves every Python as it is.
  if (std::ranges::none_of(files,
                           [](const std::string& file) { return lower(file).ends_with("pyconfig.h"); }))
    return {};
  if (invocation.embeds_types || invocation.family == Family::hip ||
      python_folder(invocation.folders).empty())
    return {.why_not = "its options rule out sharing"};
  if (!names_python(object)) {
    const Evidence evidence = gather_evidence(invocation, preprocessed);
    return {evidence.digest, evidence.why_not, evidence.library};
  }
  const bool optimised = includes(invocation.flags, "-O2") || includes(invocation.flags, "-O3");
  // cl keeps unused inline functions at any optimisation, so there the advice would not help.
  if (invocation.family == Family::nvcc && !optimised && !invocation.is_for_windows() &&
      !gather_evidence(invocation, preprocessed).digest.empty())
    return {.why_not = "its host code keeps unused parts of pybind11 without -O2",
            .needs_optimisation = true};
  return {.why_not = "its object has symbols of Python or pybind11"};
}

}  // namespace gpuwheel::compile
