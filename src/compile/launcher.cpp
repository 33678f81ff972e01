#include "compile/launcher.h"

#include "base/error.h"
#include "compile/fixes.h"
#include "compile/flag_fixes.h"
#include "compile/header_alias.h"
#include "compile/header_fixes.h"
#include "compile/objects.h"
#include "compile/task.h"
#include "io/digest.h"
#include "io/report.h"

namespace gpuwheel::compile {
namespace {

// Another cache could return a stale object, and sccache's server compiles where no one measures it.
void drop_other_launchers(Strings& argv) {
  while (argv.size() > 1) {
    const std::string name = lower(Path(argv[0]).stem().string());
    const int words = matches_any(name, "ccache sccache") ? 1 : 0;
    const int own = name == "gpuwheel" && argv[1] == "launch" && argv.size() > 2 ? 2 : 0;
    if (words + own == 0) return;
    argv.erase(argv.begin(), argv.begin() + words + own);
  }
}

// `relative` is empty for a source outside the project.
std::string label_of(const Invocation& invocation, const std::string& relative) {
  if (invocation.source.empty()) return display_command(invocation.argv);
  const Path source = std::filesystem::absolute(invocation.source).lexically_normal();
  return !relative.empty() ? relative
                           : (source.parent_path().filename() / source.filename()).generic_string();
}

bool reads_input(const std::string& word) {
  return matches_any(word, "- /dev/stdin /dev/fd/* /proc/self/fd/*");
}

// Links, version queries, CMake's trials of the compiler, and a source that comes through a pipe.
bool is_errand(const Invocation& invocation) {
  if (invocation.family == Family::other) return false;
  return (invocation.source.empty() && !invocation.compiles) ||
         std::ranges::any_of(invocation.argv, reads_input) || contains(invocation.object, "cmTC_");
}

// A device link would miss what the other shards compile.
bool belongs_to_other_shard(const Invocation& invocation, const Options& options,
                            const std::string& relative) {
  if (!options.shard || invocation.object.empty()) return false;
  if (includes(invocation.argv, "-dlink")) return true;
  return invocation.compiles && !relative.empty() && !options.shard->owns(relative);
}

// CMake tries things out below CMakeFiles, also for an external project in the middle of a build.
bool is_required(const Variables& variables) {
  return is_switched_on(variables, "GPUWHEEL_COMPILES_REQUIRED") &&
         std::ranges::count(std::filesystem::current_path(), Path("CMakeFiles")) == 0;
}

void record_event(Event event, const Path& session) {
  try {
    if (!session.empty()) append_event(Path(variable("GPUWHEEL_CELL")) / "events", event);
    event.output.clear();
    if (session.empty() && !event.warning.empty()) report::warning(event.warning);
    for (const std::string& id : session.empty() ? event.fixes : Strings()) report::finding(describe_fix(id));
    if (event.result != Event::Result::other_shard) append_event(cache_folder() / "events", event);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a cache that cannot be written is only read
  }
}

// Tells `gpuwheel build` which files outside the project the compile read; see steps/outside.h. Most
// compiles read the same ones, so the list is named after its content.
void report_reads(const Strings& files, const Variables& variables) {
  const Path folder = variables.get("GPUWHEEL_READS");
  if (!is_folder(folder)) return;
  const std::string project = (Path(variables.get("GPUWHEEL_SOURCE_ROOT")) / "").generic_string();
  const Path here = std::filesystem::current_path();
  Strings outside;
  for (const std::string& file : files)
    if (const Path path = here / file; !path.lexically_normal().generic_string().starts_with(project))
      outside.push_back(path.string());
  sort_unique(outside);
  const std::string text = join(outside, "\n");
  const Path list = folder / (files.empty() ? "unknown" : sha256_hex(text).substr(0, 16) + ".files");
  if (!is_file(list)) write_file(list, text);
}

int compile_with_fixes(Strings argv, const Invocation& given, const Options& options, const Path& session,
                       const std::string& label) {
  const Variables variables = Variables::inherited();
  if (given.embeds_paths && given.obstacle.empty() && given.family != Family::msvc)
    argv = with_header_alias(argv, variables);
  const HeaderFixes headers = prepare_header_fixes(given);
  if (!headers.folder.empty()) argv.insert(argv.begin() + 1, "-I" + headers.folder.string());
  FlagFixes flags(given);
  for (;;) {
    Task task(read_invocation(flags.applied_to(argv), variables), options, session, label);
    bool try_again = false;
    const int status =
        task.perform([&](std::string_view output) { return try_again = flags.add_for(output); });
    if (try_again) continue;

    flags.remember(status == 0);
    Event event = task.event();
    event.fixes = flags.ids();
    event.required = is_required(variables);
    if (status == 0) {
      // Without the cache nobody lists the files that were read, and any of the copies may have been.
      append(event.fixes, task.files_read().empty() ? headers.ids : headers.used_by(task.files_read()));
      if (!includes(argv, "-dlink")) report_reads(task.files_read(), variables);
    }
    record_event(event, session);
    return status;
  }
}

}  // namespace

int launch(Strings argv) {
  drop_other_launchers(argv);
  const Variables variables = Variables::inherited();
  const Options options = Options::from(variables);
  Path session = variables.get("GPUWHEEL_SESSION");
  if (!is_folder(session)) session.clear();
  resolve_program({argv});
  const Invocation invocation = read_invocation(argv, variables);
  const std::string relative =
      name_inside(invocation.source, variables.get("GPUWHEEL_SOURCE_ROOT")).value_or("");
  const std::string label = label_of(invocation, relative);

  if (!session.empty() && belongs_to_other_shard(invocation, options, relative)) {
    write_file(invocation.object, empty_object(invocation.os()));
    record_event({label, Event::Result::other_shard}, session);
    return 0;
  }
  // A wrapper that launches again would wait for the slot that it holds.
  if (is_errand(invocation) || is_switched_on(variables, "GPUWHEEL_LAUNCHED"))
    return run({argv}, Output::inherit);
  return compile_with_fixes(argv, invocation, options, session, label);
}

}  // namespace gpuwheel::compile
