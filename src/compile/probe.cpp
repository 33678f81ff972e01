#include "compile/probe.h"

#include "compile/digests.h"
#include "compile/words.h"
#include "compile/wrapper_script.h"
#include "io/staged.h"

namespace gpuwheel::compile {
namespace {

Captured ask(const Strings& argv, Variables variables) {
  variables.set("LC_ALL", "C");
  Captured answer = capture({argv, {}, variables});
  if (answer.status != 0) throw Uncacheable(fmt::format("{} does not describe itself", argv.front()));
  return answer;
}

// Without the source, the object and -c.
Strings only_options(const Strings& argv, const std::string& source, const std::string& object) {
  Strings kept;
  for (std::size_t i = 0; i < argv.size(); ++i) {
    if (matches_any(argv[i], "-o -Fo: /Fo:"))
      ++i;
    else if (argv[i] != source && argv[i] != "-o" + object &&
             !matches_any(argv[i], "-c /c -Fo* /Fo* ?showIncludes"))
      kept.push_back(argv[i]);
  }
  return kept;
}

void add_existing(Strings& list, const std::string& path) {
  if (is_file(path) && !includes(list, path)) list.push_back(path);
}

// For a file that the driver would take if it were there.
void watch_place(Probe& probe, const std::string& path) {
  add_existing(probe.files, path);
  if (!is_file(path)) probe.absent.push_back(first_missing_part(path));
}

// GCC seeks its programs and a `specs` file in folders of its own, before it turns to PATH or its defaults.
void probe_gcc_folders(Probe& probe, const std::string& driver, const Variables& variables) {
  const std::string_view separator = variables.os() == Os::windows ? ";" : ":";
  bool has_assembler = false;
  for (const std::string& line : split_lines(ask({driver, "-print-search-dirs"}, variables).out)) {
    std::string_view text = line;
    const bool has_programs = consume(text, "programs: =");
    if (!has_programs && !consume(text, "libraries: =") && !consume(text, "install: ")) continue;
    for (const std::string& folder : split(text, separator)) {
      if (!has_programs) {
        watch_place(probe, folder + "specs");
        continue;
      }
      for (const char* name : {"as", "cc1", "cc1plus"})
        if (!is_file(folder + program_name(name))) watch_place(probe, folder + program_name(name));
      if (!has_assembler) add_existing(probe.programs, folder + program_name("as"));
      has_assembler = has_assembler || is_file(folder + program_name("as"));
    }
  }
}

// Clang 16 and later read these files unasked.
void probe_clang_configuration(Probe& probe, const Strings& folders, const std::string& target,
                               const std::string& driver) {
  for (const std::string& folder : folders)
    for (const std::string& mode : Strings{"clang", "clang++", "clang-cl", Path(driver).stem().string()})
      for (const std::string& name : {mode, fmt::format("{}-{}", target, mode), target})
        watch_place(probe, fmt::format("{}/{}.cfg", folder, name));
}

// A program that starts the real driver may add options from anywhere. AMD's own add none that the key lacks,
// and programs.h judges scripts.
void refuse_wrapper(const std::string& given, std::string_view real_driver, const Variables& variables) {
  if (matches_any(lower(Path(given).filename().string()), "hipcc* amdclang*")) return;
  const std::optional<Path> first = find_program(given, variables);
  const std::optional<Path> real = find_program(std::string(real_driver), variables);
  std::error_code missing;
  if (first && real && !is_script(*first) && !std::filesystem::equivalent(*first, *real, missing))
    throw Uncacheable(fmt::format("{} is a wrapper around {}, and may do anything", given, real_driver));
}

// `words` run GCC's cc1 or cc1plus, or Clang's driver once more with -cc1.
void read_preprocessor_command(Probe& probe, const Strings& words, const std::string& driver,
                               const Variables& variables) {
  if (includes(words, "-cc1")) refuse_wrapper(driver, words.front(), variables);
  add_existing(probe.programs, words.front());
  for (const std::string& word : words)
    if (word.ends_with(".bc")) add_existing(probe.files, word);
}

// Reads what GCC and Clang print under `-E -v`.
void probe_gnu(Probe& probe, Strings argv, const Variables& variables, const Path& empty_source) {
  write_file(empty_source, "");
  argv.insert(argv.end(), {"-E", "-v", empty_source.string()});
  bool in_list = false;
  bool saw_list = false;
  std::string target;
  Strings clang_folders;
  for (const std::string& line : split_lines(ask(argv, variables).err)) {
    std::string_view text = line;
    if (text.starts_with("#include ") || text == "End of search list.") {
      saw_list = true;
      in_list = text.starts_with('#');
    } else if (in_list ? consume(text, " ")
                       : consume(text, "ignoring nonexistent directory \"") && consume_suffix(text, "\"")) {
      probe.folders.emplace_back(text);
    } else if (consume(text, "Reading specs from ") || consume(text, "Configuration file: ")) {
      add_existing(probe.files, std::string(text));
    } else if (consume(text, "COLLECT_GCC=")) {
      refuse_wrapper(argv.front(), text, variables);
    } else if (consume(text, "Target: ")) {
      target = text;
    } else if (consume(text, "InstalledDir: ") || consume(text, "System configuration file directory: ") ||
               consume(text, "User configuration file directory: ")) {
      clang_folders.emplace_back(text);
    } else if (consume(text, "Selected GCC installation: ")) {
      probe.listed.push_back(Path(text).parent_path().string());
    } else if (text.starts_with(' ') && contains(text, " -E ")) {
      read_preprocessor_command(probe, split_words(text, Os::linux), argv.front(), variables);
    }
  }
  if (!saw_list) throw Uncacheable(fmt::format("{} does not list its header folders", argv.front()));
  probe_clang_configuration(probe, clang_folders, target, argv.front());
  if (clang_folders.empty()) probe_gcc_folders(probe, argv.front(), variables);
  if (const auto assembler = find_program("as", variables)) add_existing(probe.programs, assembler->string());
}

void probe_cl(Probe& probe, const Path& compiler) {
  for (const char* name : {"c1.dll", "c1xx.dll", "c2.dll"})
    add_existing(probe.programs, (compiler.parent_path() / name).string());
}

std::vector<Preprocessing> passes_of(const DryRun& run) {
  std::vector<Preprocessing> passes;
  for (const Strings& words : run.commands) {
    if (!includes(words, "-E")) continue;
    Preprocessing pass{.command = {.variables = run.variables}};
    for (std::size_t i = 0; i < words.size(); ++i) {
      if ((words[i] == "-o" || words[i] == ">") && i + 1 < words.size())
        pass.name = Path(words[++i]).filename().string();
      else
        pass.command.argv.push_back(words[i]);
    }
    passes.push_back(pass);
  }
  if (passes.empty()) throw Uncacheable("nvcc does not show its steps");
  return passes;
}

void probe_nvcc(Probe& probe, const Invocation& invocation, const Path& scratch) {
  const DryRun run = nvcc_dry_run(invocation, scratch);
  for (const Strings& words : run.commands)
    if (const auto program = find_program(words[0], run.variables); program && words[0] != "rm")
      add_existing(probe.programs, program->string());
  for (const char* name : {"nvcc.profile", "nvcc", "nvcc.exe"})
    add_existing(probe.files, (Path(run.variables.get("_HERE_")) / name).string());
  add_existing(probe.files, (Path(run.variables.get("NVVMIR_LIBRARY_DIR")) / "libdevice.10.bc").string());

  const Command host = passes_of(run).front().command;
  if (family_of(host.argv[0]) == Family::msvc) {
    const Strings folders = read_invocation(host.argv, run.variables).folders;
    probe.folders.assign(folders.begin() + 1, folders.end());
    probe_cl(probe, resolve_program(host));
    return;
  }
  Strings argv;
  for (std::size_t i = 0; i < host.argv.size(); ++i) {
    if (host.argv[i] == "-include")
      ++i;
    else if (host.argv[i] != invocation.source)
      argv.push_back(host.argv[i]);
  }
  probe_gnu(probe, argv, run.variables, scratch / "empty.cpp");
}

}  // namespace

DryRun nvcc_dry_run(const Invocation& invocation, const Path& scratch) {
  Strings argv = invocation.plain;
  append(argv, invocation.path_map.options);
  argv.insert(argv.end(), {"--dryrun", "--keep", "--keep-dir", scratch.string()});
  const Captured answer = ask(argv, invocation.variables);
  DryRun run{invocation.variables, {}};
  for (const std::string& line : split_lines(answer.err + answer.out)) {
    std::string_view text = line;
    if (!consume(text, "#$ ")) continue;
    // On Windows a command may stand in one more pair of quotes, for cmd.exe.
    if (text.starts_with("\"\"") && text.ends_with('"')) text = text.substr(1, text.size() - 2);
    const std::size_t end = text.find_first_of("= \"");
    if (end != std::string_view::npos && text[end] == '=') {
      run.variables.set(text.substr(0, end), trim(text.substr(end + 1)));
    } else if (Strings words = split_words(text, invocation.os()); !words.empty()) {
      for (const char* form : {"$CICC_PATH", "%CICC_PATH%"})
        words[0] = replace_all(words[0], form, run.variables.get("CICC_PATH"));
      run.commands.push_back(words);
    }
  }
  return run;
}

Probe probe_compiler(const Invocation& invocation, const Path& scratch) {
  Probe probe;
  const Path compiler = resolve_program({invocation.argv, {}, invocation.variables});
  if (invocation.family == Family::nvcc) {
    probe_nvcc(probe, invocation, scratch);
    // The code that nvcc generates includes these, and its depfile leaves them out.
    for (const std::string& folder : probe.folders)
      for (const char* name : {"/crt/host_runtime.h", "/crt/storage_class.h", "/fatbinary_section.h"})
        add_existing(probe.files, folder + name);
  } else if (lower(compiler.stem().string()) == "cl") {
    probe_cl(probe, compiler);
  } else {
    probe_gnu(probe, only_options(invocation.plain, invocation.source, invocation.object),
              invocation.variables, scratch / ("empty" + Path(invocation.source).extension().string()));
  }
  sort_unique(probe.absent);
  return probe;
}

std::vector<Preprocessing> preprocessing_passes(const Invocation& invocation, const Path& scratch) {
  if (invocation.family == Family::nvcc) return passes_of(nvcc_dry_run(invocation, scratch));
  Strings argv = only_options(invocation.plain, invocation.source, invocation.object);
  append(argv, invocation.path_map.options);
  argv.insert(argv.end(), {"-E", invocation.source});
  return {{"host", {argv, {}, invocation.variables}}};
}

std::optional<Path> find_host_compiler(const Invocation& invocation) {
  const char* usual = invocation.is_for_windows() ? "cl" : "gcc";
  const std::string& named = invocation.host_compiler;
  if (named.empty()) return find_program(usual, invocation.variables);
  return find_program(is_folder(named) ? (Path(named) / usual).string() : named, invocation.variables);
}

}  // namespace gpuwheel::compile
