#include "compile/programs.h"

#include "base/error.h"
#include "binary/linkage.h"
#include "compile/invocation.h"
#include "compile/wrapper_script.h"
#include "engine/checksum.h"
#include "engine/key.h"
#include "io/digest.h"
#include "io/staged.h"
#include "io/text_file.h"
#include "platform/process.h"

namespace gpuwheel::compile {
namespace {

constexpr int deepest_script = 4;

struct Libraries {
  Strings files;
  Strings watched;  // files and folders whose change, arrival or removal could give other libraries
  bool depends_on_path = false;
};

binary::Linkage linkage_of(const Path& file) {
  std::string magic(4, '\0');
  File(file).read_at(0, magic);
  FileSource source(file);
  if (magic == "\177ELF") return binary::read_elf(source);
  return magic.starts_with("MZ") ? binary::read_pe(source) : binary::Linkage();
}

// With these two variables glibc's loader lists the libraries, and does not run the program.
Libraries ask_loader(const std::string& program, Variables variables) {
  variables.set("LD_TRACE_LOADED_OBJECTS", "1");
  variables.set("LD_DEBUG", "libs");
  variables.unset("LD_DEBUG_OUTPUT");
  const Captured answer = capture({{program, "--version"}, {}, variables});
  Libraries found{.watched = {"/etc/ld.so.cache", "/etc/ld.so.preload"}};
  for (const std::string& line : split_lines(answer.out)) {
    // `libm.so.6 => /lib/libm.so.6 (0x7f00)`, or for a preloaded library the same without the arrow.
    const std::size_t arrow = line.find("=> ");
    const std::string_view rest = std::string_view(line).substr(arrow == std::string::npos ? 0 : arrow + 3);
    if (const std::string path(trim(rest.substr(0, rest.rfind(" (0x"))));
        contains(rest, " (0x") && is_file(path))
      found.files.push_back(path);
  }
  if (answer.status != 0 || found.files.empty())
    throw Uncacheable(fmt::format("the loader does not list the libraries of {}", program));
  constexpr std::string_view tried = "trying file=";
  for (const std::string& line : split_lines(answer.err))
    if (const std::size_t at = line.find(tried); at != std::string::npos)
      found.watched.push_back(first_missing_part(line.substr(at + tried.size())));
  return found;
}

void follow_imports(const Path& file, const Path& folder, const Variables& variables, Libraries& found) {
  const binary::Linkage linkage = linkage_of(file);
  Strings names = linkage.needed;
  append(names, linkage.delayed);
  for (const std::string& name : names) {
    Path library = folder / name;
    if (matches_any(lower(name), "api-ms-* ext-ms-*") || includes(found.watched, library.string())) continue;
    found.watched.push_back(library.string());
    if (!is_file(library) && is_file(Path(variable("SystemRoot")) / "System32" / name)) continue;
    for (const Path& place : variables.folders("PATH")) {
      if (is_file(library)) break;
      library = place / name;
      found.depends_on_path = found.depends_on_path || is_file(library);
    }
    if (!is_file(library)) continue;
    found.files.push_back(library.string());
    follow_imports(library, folder, variables, found);
  }
}

Libraries libraries_of(const std::string& program, const Variables& variables) {
  Libraries found;
  if (host_os() == Os::windows) {
    follow_imports(program, Path(program).parent_path(), variables, found);
    return found;
  }
  return linkage_of(program).needed.empty() ? found : ask_loader(program, variables);
}

}  // namespace

Programs::Programs(const engine::Store& store, Variables variables)
    : variables_(std::move(variables)), files_(store.path_of("00-tools.digests")), memo_(Value::table()) {
  Strings loader_settings;
  for (const auto& [name, value] : variables_.entries())
    if (matches_any(name, "LD_* GLIBC_TUNABLES"))
      loader_settings.insert(loader_settings.end(), {name, value});
  memo_file_ = store.path_of(engine::digest_of_list(loader_settings) + ".programs");
  if (const auto text = engine::read_checked(memo_file_)) memo_ = parse_json(*text, "the list of programs");
}

std::string Programs::stamps_of(const Strings& paths) {
  std::string all;
  for (const std::string& path : paths) {
    const auto [known, is_new] = stamps_.try_emplace(path);
    if (is_new) {
      const std::optional<FileStamp> stamp = stamp_of(path);
      known->second =
          stamp ? fmt::format("{} {} {} {}", stamp->node, stamp->size, stamp->modified, stamp->changed)
                : fmt::format("{}", is_folder(path));
    }
    all.append(known->second) += '\n';
  }
  return sha256_hex(all);
}

Value Programs::examine(const std::string& program, int depth) {
  Libraries found;
  if (is_script(program)) {
    const std::optional<Strings> command = forwarded_command(read_file(program), {});
    const std::optional<Path> target =
        command && command->size() == 1 ? find_program(command->front(), variables_) : std::nullopt;
    if (!target || depth > deepest_script)
      throw Uncacheable(fmt::format("{} is a script, which may do anything", program));
    found = {examine(target->string(), depth + 1)["files"].strings(), {}, true};
  } else {
    found = libraries_of(program, variables_);
  }
  found.files.insert(found.files.begin(), program);
  append(found.watched, found.files);
  sort_unique(found.watched);

  const std::string stamps = stamps_of(found.watched);
  // A relative path means another file in the next working folder.
  const bool can_remember =
      !found.depends_on_path && std::ranges::all_of(found.watched, [](const std::string& path) {
        return Path(path).is_absolute() && has_settled(stamp_of(path).value_or(FileStamp()));
      });
  Strings digests;
  for (const std::string& file : found.files) digests.push_back(files_.of(file));
  return Value::table({{"files", found.files},
                       {"watched", found.watched},
                       {"stamps", can_remember ? stamps : ""},
                       {"digest", engine::digest_of_list(digests)}});
}

std::string Programs::digest_of(const std::string& program) {
  if (const Value& known = memo_[program]; known["stamps"].text() == stamps_of(known["watched"].strings()))
    return known["digest"].text();
  if (!is_file(program)) return {};
  memo_.set(program, examine(program, 0));
  changed_ = changed_ || !memo_[program]["stamps"].text().empty();
  return memo_[program]["digest"].text();
}

Strings Programs::files_of(const std::string& program) const {
  return memo_[program]["files"].strings();
}

void Programs::save() noexcept {
  files_.save();
  if (!std::exchange(changed_, false)) return;
  try {
    Value kept = Value::table();
    for (const auto& [program, known] : memo_.members())
      if (is_file(program)) kept.set(program, known);
    write_file(memo_file_, engine::with_checksum(to_compact_json(kept)));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next launcher asks the loader again
  }
}

}  // namespace gpuwheel::compile
