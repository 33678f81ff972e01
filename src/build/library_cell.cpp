#include "build/library_cell.h"

#include "build/artifact.h"
#include "build/cmake.h"
#include "build/gate.h"
#include "build/preflight.h"
#include "build/variables.h"
#include "build/workspace.h"
#include "doctor/target.h"
#include "inspect/run_paths.h"
#include "io/archive.h"
#include "io/archive_writer.h"
#include "source/git.h"
#include "verify/verify.h"

namespace gpuwheel::build {
namespace {

Value library_inputs(const Job& job, const toolchain::Toolchain& toolchain) {
  const plan::Library& library = *job.planned().library;
  Value variables = Value::table();
  for (const auto& [name, value] : library.cmake) variables.set(name, value);
  return Value::table({{"toolchain", toolchain.record}, {"archive", library.archive}, {"cmake", variables}});
}

Path make_archive(Job& job, const Variables& variables, Record& record) {
  const Path project = prepare_source(job);
  run_before_commands(job, [&](const Strings& argv) { return Command{argv, project, variables, true}; });
  const Path tree = job.work() / "i";
  const std::int64_t began = wall_clock();
  run_cmake(job, project, tree, variables, record);
  copy_whole_file(job.work() / "b" / "build.ninja", reads_folder(job) / "build.ninja");
  record.outside = find_outside_files(job, variables, began, false);
  if (list_folder(tree).empty())
    throw Error("the project installed nothing", "", "add install() commands to its CMakeLists.txt");

  job.progress().begin("packing");
  const Path archive = job.work() / job.planned().library->archive;
  inspect::remove_fixed_run_paths_under(tree);
  write_archive(tree, archive);
  // What still points into these would work here, and nowhere else.
  for (const char* folder : {"s", "b", "i"}) remove_tree(job.work() / folder);
  return archive;
}

// The test sees the archive unpacked, and the toolchain, which a program that links to it needs.
void test_archive(Job& job, const Path& archive, Variables variables, const toolchain::Toolchain& toolchain) {
  const Path unpacked = job.work() / "gate" / "unpacked";
  extract_archive(archive, unpacked);
  const Path empty = job.work() / "gate" / "empty";
  create_folder(empty);
  variables.prepend_folder("CMAKE_PREFIX_PATH", unpacked);
  variables.prepend_folder("PATH", unpacked / "bin");
  for (const Path& folder : toolchain.runtime_folders) variables.prepend_folder("LD_LIBRARY_PATH", folder);
  run_test_command(job, [&](const Strings& argv) { return Command{argv, empty, variables, true}; }, unpacked);
}

}  // namespace

source::Source library_source(const plan::Library& library, const source::Source& project) {
  if (!library.git.empty()) return {source::check_out({library.git, library.commit}), project.name, true};
  return library.folder.empty() ? project : source::fetch_source(library.folder.string());
}

void build_library_cell(Job& job) {
  if (!is_file(job.run().source.folder / "CMakeLists.txt"))
    throw Error::usage(fmt::format("`{}` has no CMakeLists.txt", job.run().source.folder), "",
                       "set `source` in [library]");
  if (!pass_preflight(job)) return;
  const toolchain::Toolchain toolchain = toolchain::prepare_toolchain(
      doctor::make_target(job.planned(), std::nullopt, build_variables(job)).request);
  for (const Finding& note : toolchain.notes) job.add_finding(note);
  job.log(toolchain.summary);
  const std::string inputs = digest_inputs(job, library_inputs(job, toolchain));
  Record record = Record::load(job.record_file());
  if (keep_artifact(job, record, inputs)) return;

  Variables variables = toolchain.variables;
  provide_cmake(job, variables);
  const Path archive = make_archive(job, variables, record);
  job.progress().begin("reading the device code");
  add_report(job, verify::verify_library(archive, gate_options(job)));
  if (!has_error(job.result().findings) && !job.settings().test.empty())
    test_archive(job, archive, variables, toolchain);
  if (has_error(job.result().findings))
    refuse_artifact(job, archive);
  else
    deliver_artifact(job, archive, record, inputs);
}

}  // namespace gpuwheel::build
