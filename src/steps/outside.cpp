#include "steps/outside.h"

#include <set>

#include "base/error.h"
#include "compile/digests.h"
#include "compile/words.h"
#include "io/digest.h"
#include "io/text_file.h"

namespace gpuwheel::steps {
namespace {

using PathSet = std::set<std::string>;

std::vector<Path> default_library_folders(const Variables& variables) {
  if (variables.os() == Os::windows) return variables.folders("LIB");
  std::vector<Path> folders = variables.folders("LIBRARY_PATH");
  append(folders, {"/usr/local/lib", "/usr/local/lib64", "/usr/lib", "/usr/lib64"});
  for (const Path& folder : list_folder("/usr/lib"))
    if (folder.string().ends_with("-linux-gnu")) folders.push_back(folder);
  return folders;
}

// Adds each file that a link command names, and each place where it may find a library by name.
void add_link_inputs(const Strings& command, std::vector<Path> folders, PathSet& paths) {
  Strings words;
  for (const std::string& word : command)
    append(words, word.starts_with("-Wl,") ? split(word, ",") : Strings{word});
  Strings libraries;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool takes_next = includes({"-L", "-l"}, words[i]) && i + 1 < words.size();
    const std::string joined = takes_next ? words[i] + words[i + 1] : words[i];
    std::string_view word = joined;
    if (matches_any(upper(word), "?LIBPATH:* ?WHOLEARCHIVE:* ?DEF:*") || matches_any(word, "--*=*")) {
      const Path value = word.substr(word.find_first_of(":=") + 1);
      folders.push_back(value);
      if (value.is_absolute() && is_file(value)) paths.insert(value.string());
    } else if (consume(word, "-L")) {
      folders.emplace_back(word);
    } else if (Path(word).is_absolute()) {
      if (is_file(word)) paths.emplace(word);
    } else if (consume(word, "-l:") || lower(word).ends_with(".lib")) {
      libraries.emplace_back(word);
    } else if (consume(word, "-l")) {
      for (const char* form : {"lib{}.so", "lib{}.a", "{}.lib"})
        libraries.push_back(replace_all(form, "{}", word));
    }
  }
  for (const Path& folder : folders)
    for (const std::string& library : folder.is_absolute() ? libraries : Strings())
      paths.insert((folder / library).string());
}

// Also those inside one word, such as the line that `sh -c` gets.
void add_named_files(const Strings& command, Os os, PathSet& paths) {
  for (const std::string& word : command) {
    Strings parts = compile::split_words(word, os);
    parts.push_back(word);
    for (const std::string& part : parts)
      if (Path(part).is_absolute() && is_file(part)) paths.insert(part);
  }
}

// The words of all link statements together. CMake lists the files on the `build` line, and the flags in
// variables below it.
Strings ninja_link_words(const std::string& text, Os os) {
  Strings words;
  for (const std::string& line : split_lines(text)) {
    const std::string plain = replace_all(replace_all(line, "$:", ":"), "$$", "$");
    if (line.starts_with("  LINK_")) append(words, compile::split_words(replace_all(plain, "$ ", " "), os));
    if (!line.starts_with("build ") || !contains(line, "_LINKER")) continue;
    for (const std::string& word : split(replace_all(plain, "$ ", "\n"), " "))
      words.push_back(replace_all(word, "\n", " "));
  }
  return words;
}

// The work folder goes away, so a path that only passes through it is stored without its links.
Strings outside_home(const PathSet& paths) {
  const std::string home = gpuwheel_home().generic_string() + "/";
  const std::string real_home = std::filesystem::weakly_canonical(gpuwheel_home()).generic_string() + "/";
  Strings outside;
  for (const std::string& given : paths) {
    std::string path = Path(given).generic_string();
    std::error_code ignored;
    if (path.starts_with(home) || path.starts_with(real_home)) {
      const Path real = std::filesystem::weakly_canonical(given, ignored);
      path = (path.ends_with('/') ? real / "" : real).generic_string();
    }
    if (!path.empty() && !path.starts_with(real_home)) outside.push_back(path);
  }
  sort_unique(outside);
  return outside;
}

std::string digest_path(const std::string& path, compile::Digests& digests, FileLookup& files) {
  if (path.ends_with('/')) {
    std::string names;
    for (const Path& entry : list_folder(path)) names += entry.filename().string() + "/";
    return sha256_hex(names);
  }
  try {
    return digests.of(path, files);
  } catch (const Error&) {
    // A script may try a file that it is not allowed to read, and go on without that file.
    return "unreadable";
  }
}

std::string digest_files(const Strings& paths, const Path& remembered) {
  compile::Digests digests(remembered);
  FileLookup files;
  std::string all;
  for (const std::string& path : paths) all += digest_path(path, digests, files) + "\n";
  digests.save();
  return sha256_hex(all);
}

}  // namespace

bool OutsideFiles::are_unchanged(const Path& digests) const {
  return !digest.empty() && digest == digest_files(paths, digests);
}

OutsideFiles find_outside_files(const FinishedBuild& build, const WorkFolder& work, const Path& digests,
                                Runner& runner) {
  const auto& [variables, began, has_binaries, commands] = build;
  const auto unknown = [&](const std::string& why) {
    runner.log(fmt::format("==> the cell will not count as up to date: {}", why));
    return OutsideFiles{};
  };
  const std::vector<Path> library_folders = default_library_folders(variables);
  PathSet paths;
  bool saw_compile = false;
  for (const Path& note : list_folder(work.reads())) {
    if (note.filename() == "unknown")
      return unknown("a compile was not cached, so its headers are not known");
    const std::string text = read_file(note, gib);
    if (note.extension() == ".link") add_link_inputs(split_lines(text), library_folders, paths);
    if (note.extension() == ".ninja")
      add_link_inputs(ninja_link_words(text, variables.os()), library_folders, paths);
    if (note.extension() != ".files" && note.extension() != ".script") continue;
    saw_compile = saw_compile || note.extension() == ".files";
    for (const std::string& path : split(text, "\n")) paths.insert(path);
  }
  for (const Strings& command : commands) add_named_files(command, variables.os(), paths);
  if (has_binaries && !saw_compile) return unknown("no compile went through the launcher");
  OutsideFiles outside{outside_home(paths)};
  outside.digest = digest_files(outside.paths, digests);
  for (const std::string& path : outside.paths) {
    const FileStamp stamp = stamp_of(path).value_or(FileStamp());
    // A new hard link, as uv makes for each environment, moves the time of change too.
    std::error_code ignored;
    if (stamp.changed >= began &&
        (stamp.modified >= began || std::filesystem::hard_link_count(path, ignored) < 2))
      return unknown(path + " changed during the build");
  }
  return outside;
}

}  // namespace gpuwheel::steps
