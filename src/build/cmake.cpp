#include "build/cmake.h"

#include "build/compiling.h"
#include "build/workspace.h"
#include "compile/launcher.h"
#include "io/staged.h"
#include "io/uv.h"
#include "platform/system.h"

namespace gpuwheel::build {

namespace {

// The old FindCUDA module, which MAGMA uses, knows no launcher. It does let one program stand in for nvcc.
void stand_in_for_nvcc(const Job& job, Variables& variables) {
  if (variables.get("CUDACXX").empty() || !variables.get("CUDA_NVCC_EXECUTABLE").empty()) return;
  const Path stand_in = job.work() / program_name(nvcc_stand_in);
  copy_whole_file(own_executable(), stand_in);
  make_executable(stand_in);
  variables.set("CUDA_NVCC_EXECUTABLE", stand_in.generic_string());
}

}  // namespace

int run_as_nvcc(Strings arguments) {
  arguments.insert(arguments.begin(), variable("CUDACXX"));
  // FindCUDA lists each file's headers in a run of its own, which is no compile.
  return includes(arguments, "-M") ? run({arguments}, Output::inherit) : compile::launch(arguments);
}

void provide_cmake(Job& job, Variables& variables) {
  // Where each wheel keeps its program, so that no Python is needed to start it.
  for (const auto& [tool, programs] : {std::pair{"ninja", "bin"}, {"cmake", "cmake/data/bin"}}) {
    if (find_program(tool, variables)) continue;
    const Path folder = gpuwheel_home() / "tools" / tool;
    const FileLock lock(folder.string() + ".lock", tool);
    if (!is_folder(folder)) {
      const TemporaryFolder staged(folder.parent_path());
      job.require(fmt::format("installing {}", tool),
                  uv_command({"pip", "install", "--target", (staged.path() / "all").string(), tool}),
                  fmt::format("cannot install {}", tool));
      replace_file(staged.path() / "all", folder);
    }
    variables.prepend_folder("PATH", (folder / programs).make_preferred());
  }
}

void run_cmake(Job& job, const Path& project, const Path& tree, Variables variables, Record& record) {
  set_compile_variables(job, variables);
  stand_in_for_nvcc(job, variables);
  // The same layout on every distribution.
  std::map<std::string, std::string> cache{{"CMAKE_BUILD_TYPE", job.cell().config()},
                                           {"CMAKE_INSTALL_PREFIX", tree.generic_string()},
                                           {"CMAKE_INSTALL_LIBDIR", "lib"}};
  for (const auto& [name, value] : job.planned().library->cmake) cache[name] = value;
  const std::string folder = (job.work() / "b").string();
  Strings configure{"cmake", "-G", "Ninja", "--no-warn-unused-cli", "-S", project.string(), "-B", folder};
  for (const auto& [name, value] : cache) configure.push_back(fmt::format("-D{}={}", name, value));
  const auto started = std::chrono::steady_clock::now();
  with_launcher(job, variables, project, [&] {
    job.require("configuring", {configure, job.work(), variables, true},
                "CMake could not configure the project");
    job.progress().count_files(record.files, record.compile_time);
    compile::require_compiles(variables);
    job.require("compiling", {{"cmake", "--build", folder}, job.work(), variables, true},
                "the project's build failed");
  });
  job.result().compiled = job.progress().stop_counting();
  record.files = job.result().compiled + job.result().reused;
  record.compile_time = std::chrono::steady_clock::now() - started;

  variables.unset("DESTDIR");
  job.require("installing",
              {{"cmake", "--install", folder, "--prefix", tree.string()}, job.work(), variables, true},
              "CMake could not install the project");
}

}  // namespace gpuwheel::build
