#include "fixes/patch.h"

#include <set>

#include "base/error.h"
#include "fixes/rewrite.h"
#include "fixes/table.h"
#include "io/staged.h"
#include "platform/process.h"

namespace gpuwheel::fixes {
namespace {

std::string with_line_ends_of(std::string_view file, std::string_view text) {
  return replace_all(text, "\n", contains(file, "\r\n") ? "\r\n" : "\n");
}

// Puts `lines` before the first line that is no comment, so that a licence stays on top.
std::string with_first_lines(const std::string& file, const std::string& lines) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::size_t start = file.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const std::string code = without_comments(file);
  const std::size_t first = std::min(code.find_first_not_of(" \t\r\n", start), code.size());
  const std::string added = with_line_ends_of(file, std::string(trim(lines)) + "\n");
  return contains(file, added) ? file : file.substr(0, first) + added + file.substr(first);
}

// Each `#include` of a header that is gone gives way to the text of its stand-in.
bool write_out_stand_ins(const Fix& fix, ProjectText& text) {
  static const Regex directive(R"(^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">])");
  bool has_changed = false;
  for (const auto& [name, bytes] : Texts(text.files())) {
    std::string edited = bytes;
    const std::string code = without_comments(bytes);
    for (const Groups& groups : directive.find_all(code))
      if (const auto header = fix.headers.find(std::string(groups[1])); header != fix.headers.end())
        edited = replace_all(edited, groups[0], with_line_ends_of(bytes, trim(header->second)));
    has_changed = has_changed || edited != bytes;
    text.set(name, edited);
  }
  return has_changed;
}

// Returns whether any edit of the project's files stands for the fix.
bool write_out(const Fix& fix, const std::string& file, std::set<std::string>& done, ProjectText& text) {
  const bool has_rules = !fix.patch.rules.empty() || !fix.rewrite.rules.empty();
  if (!has_rules && !fix.include.empty() && text.files().contains(file)) {
    text.set(file, with_first_lines(text.files().at(file), fix.include));
    return true;
  }
  if (!done.insert(fix.name).second) return false;
  if (!has_rules) {
    const bool has_changed = write_out_stand_ins(fix, text);
    write_out_stand_ins(fix, text);  // for a stand-in that only includes another
    return has_changed;
  }
  return !text.apply(fix.patch.rules.empty() ? fix.rewrite : fix.patch).empty();
}

std::string unified_diff(const ProjectText& before, const ProjectText& after, const Path& folder) {
  const TemporaryFolder scratch;
  for (const auto& [name, bytes] : before.files()) {
    if (after.files().at(name) == bytes) continue;
    write_file(scratch.path() / "a" / folder / name, bytes);
    write_file(scratch.path() / "b" / folder / name, after.files().at(name));
  }
  if (!is_folder(scratch.path() / "a")) return {};
  const Captured diff =
      capture({{"git", "-c", "core.autocrlf=false", "diff", "--no-index", "--no-prefix", "--text",
                "--no-color", "--no-ext-diff", "--no-textconv", "--unified=3", "a", "b"},
               scratch.path()});
  if (diff.out.empty()) throw Error("`git diff` failed", std::string(trim(diff.err)));
  return diff.out;
}

}  // namespace

AppliedFixes foresee(ProjectText text, const Target& target) {
  AppliedFixes found;
  for (const Fix& fix : all_fixes()) {
    if (!fix.fits(target) || !fix.advice.empty()) continue;
    const auto is_written = [&](const Arch& gpu) { return text.holds(Regex(Arch{gpu.sm}.code_name())); };
    if (fix.action == "add-archs" && std::ranges::all_of(target.archs, is_written)) continue;
    Strings files = text.files_with_sign(fix);
    // Only the command shows whether a flag is there, so the script that writes the flag stands in for it.
    const bool edits_flags =
        fix.standard > 0 || !fix.flag_edits.empty() || (!fix.tools.empty() && fix.is_unconditional());
    if (edits_flags && (!files.empty() || fix.is_unconditional())) files = text.apply(fix.patch);
    if (!files.empty() && !fix.rewrite.rules.empty()) files = text.apply(fix.rewrite);
    for (const std::string& file : files) found.push_back(applied(fix, file));
  }
  return found;
}

Patch make_patch(const ProjectText& original, const AppliedFixes& fixes, const Path& folder) {
  ProjectText text = original;
  std::set<std::string> done;
  std::set<std::string> covered;
  for (const Fix& fix : all_fixes())
    for (const Applied& one : fixes)
      if (one.name == fix.name && write_out(fix, one.file, done, text)) covered.insert(fix.id);
  Patch patch{unified_diff(original, text, folder), {}};
  for (const Applied& one : fixes)
    if (!covered.contains(one.id)) patch.ids_left_out.push_back(one.id);
  sort_unique(patch.ids_left_out);
  return patch;
}

}  // namespace gpuwheel::fixes
