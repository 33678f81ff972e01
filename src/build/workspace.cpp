#include "build/workspace.h"

#include "build/outside.h"
#include "build/variables.h"
#include "source/git.h"

namespace gpuwheel::build {

Path prepare_source(Job& job) {
  job.progress().begin("copying the source");
  Run& run = job.run();
  // Earlier cells, and this cell's inputs, rest on the digest.
  const source::Snapshot seen = run.snapshot;
  run.freeze();
  if (run.snapshot.digest != seen.digest) {
    run.snapshot = seen;
    throw Error("the project changed after this run began", "", "run it again");
  }
  for (const Path& name : run.snapshot.too_large)
    job.add_finding(
        {"large-file-left-out", Severity::note,
         fmt::format(
             "`{}` is not copied: it is large, untracked, in no package, and no build script names it", name),
         "if the build needs it, name it in MANIFEST.in"});
  const Path project = source::copy_snapshot(run.snapshot, job.work() / "s");
  for (const Path& patch : job.settings().patches) {
    job.log(fmt::format("applying {}", patch));
    source::apply_patch(patch, run.patches.at(patch), project);
  }
  return project;
}

void set_compile_variables(Job& job, Variables& variables) {
  variables.set("NINJA_STATUS", "[%f/%t] ");
  // A source without a repository must not take its version from one that holds gpuwheel's home.
  variables.set("GIT_CEILING_DIRECTORIES", job.work().string());
  // A compiler that is killed leaves large files behind; here they go with the job's folder.
  create_folder(job.work() / "t");
  for (const char* name : temporary_folder_variables)
    if (!job.settings().env.contains(name)) variables.set(name, (job.work() / "t").string());
  create_folder(reads_folder(job));
  variables.set("GPUWHEEL_READS", reads_folder(job).string());
  job.log(join(changed_variables(Variables::inherited(), variables), "\n"));
}

void run_before_commands(Job& job, const CommandMaker& make) {
  for (const Strings& argv : job.settings().before)
    job.require(fmt::format("running {}", display_command(argv)), make(argv), "a `before` command failed");
}

void run_test_command(Job& job, const CommandMaker& make, const Path& unpacked) {
  Strings argv = job.settings().test;
  for (std::string& word : argv) {
    word = replace_all(word, "{project}", job.run().source.folder.string());
    if (!unpacked.empty()) word = replace_all(word, "{unpacked}", unpacked.string());
  }
  try {
    job.require("running the test", make(argv), "the test failed");
  } catch (const Error& error) {
    job.add_finding(error.with_id("test-failed").finding());
  }
}

}  // namespace gpuwheel::build
