#include "steps/cmake.h"

#include "base/error.h"
#include "compile/launcher.h"
#include "compile/session.h"
#include "inspect/run_paths.h"
#include "io/archive_writer.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/uv.h"
#include "platform/system.h"
#include "steps/commands.h"

namespace gpuwheel::steps {
namespace {

// The old FindCUDA module, which MAGMA uses, knows no launcher. It does let one program stand in for nvcc.
void stand_in_for_nvcc(const WorkFolder& work, Variables& variables) {
  if (variables.get("CUDACXX").empty() || !variables.get("CUDA_NVCC_EXECUTABLE").empty()) return;
  const Path stand_in = work.root / program_name(nvcc_stand_in);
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

void provide_cmake(Variables& variables, Runner& runner) {
  // Where each wheel keeps its program, so that no Python is needed to start it.
  for (const auto& [tool, programs] : {std::pair{"ninja", "bin"}, {"cmake", "cmake/data/bin"}}) {
    if (find_program(tool, variables)) continue;
    const Path folder = gpuwheel_home() / "tools" / tool;
    const FileLock lock(folder.string() + ".lock", tool);
    if (!is_folder(folder)) {
      const TemporaryFolder staged(folder.parent_path());
      runner.run(fmt::format("installing {}", tool),
                 uv_command({"pip", "install", "--target", (staged.path() / "all").string(), tool}),
                 fmt::format("cannot install {}", tool));
      replace_file(staged.path() / "all", folder);
    }
    variables.prepend_folder("PATH", (folder / programs).make_preferred());
  }
}

void run_cmake(const resolve::Recipe& recipe, Variables variables, const Path& copy, const WorkFolder& work,
               Runner& runner) {
  run_before_commands(
      recipe.settings, [&](const Strings& argv) { return Command{argv, copy, variables}; }, runner);
  stand_in_for_nvcc(work, variables);
  // The same layout on every distribution.
  std::map<std::string, std::string> cache{{"CMAKE_BUILD_TYPE", recipe.cell.config()},
                                           {"CMAKE_INSTALL_PREFIX", work.installed().generic_string()},
                                           {"CMAKE_INSTALL_LIBDIR", "lib"}};
  for (const auto& [name, value] : recipe.library->cmake) cache[name] = value;
  const std::string tree = work.cmake_tree().string();
  Strings configure{"cmake", "-G", "Ninja", "--no-warn-unused-cli", "-S", copy.string(), "-B", tree};
  for (const auto& [name, value] : cache) configure.push_back(fmt::format("-D{}={}", name, value));
  runner.run("configuring", {configure, work.root, variables}, "CMake could not configure the project");
  compile::require_compiles(variables);
  runner.compile("compiling", {{"cmake", "--build", tree}, work.root, variables},
                 "the project's build failed");
  copy_whole_file(work.cmake_tree() / "build.ninja", work.reads() / "build.ninja");
}

Path pack_library(const plan::Library& library, Variables variables, const WorkFolder& work,
                  const Path& folder, Runner& runner) {
  variables.unset("DESTDIR");
  const Strings install{"cmake", "--install", work.cmake_tree().string(), "--prefix",
                        work.installed().string()};
  runner.run("installing", {install, work.root, variables}, "CMake could not install the project");
  if (list_folder(work.installed()).empty())
    throw Error("the project installed nothing", "", "add install() commands to its CMakeLists.txt");
  runner.begin("packing");
  inspect::remove_fixed_run_paths_under(work.installed());
  const Path archive = folder / library.archive;
  write_archive(work.installed(), archive);
  return archive;
}

}  // namespace gpuwheel::steps
