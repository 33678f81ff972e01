#include "compile/header_fixes.h"

#include <algorithm>
#include <map>

#include "compile/fixes.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

// Nothing when the compile cannot reach the header, or when the header lacks the fault.
std::optional<std::string> corrected_header(const Value& fix, const Invocation& invocation) {
  for (std::size_t i = 1; i < invocation.folders.size(); ++i) {
    const Path header = Path(invocation.folders[i]) / fix["header"].text();
    if (!is_file(header)) continue;
    std::string text = read_file(header);
    for (const auto& [faulty, corrected] : fix["replace"].members()) {
      if (!contains(text, faulty)) return std::nullopt;
      text = replace_all(text, faulty, corrected.text());
    }
    return text;
  }
  return std::nullopt;
}

// Under a lock, because replacing a copy would disturb the compiles that are reading it.
void write_header_copy(const Path& copy, const std::string& text, const Path& lock_file) {
  const auto is_whole = [&] { return is_file(copy) && read_file(copy) == text; };
  if (is_whole()) return;
  const FileLock lock(lock_file, "");
  if (!is_whole()) write_file(copy, text);
}

}  // namespace

Strings HeaderFixes::used_by(const Strings& files) const {
  Strings used = ids;
  std::erase_if(used, [&](const std::string& id) {
    const Path header = fix_of(id)["header"].text();
    const std::string name = lower(header.filename().string());
    return std::ranges::none_of(files, [&](const std::string& file) {
      return lower(file).ends_with(name) && name_inside(file, folder).has_value();
    });
  });
  return used;
}

HeaderFixes prepare_header_fixes(const Invocation& invocation) {
  HeaderFixes fixes;
  std::map<std::string, std::string> copies;
  std::string digest;
  for (const std::string& id : fixes_for(invocation, "header")) {
    const Value& fix = fix_of(id);
    const std::optional<std::string> text = corrected_header(fix, invocation);
    if (!text) continue;
    fixes.ids.push_back(id);
    copies[fix["header"].text()] = *text;
    digest = sha256_hex(fmt::format("{}{}{}", digest, fix["header"].text(), *text));
  }
  if (copies.empty()) return {};
  // Named by the content, so that every environment with this torch has the same path in its objects.
  fixes.folder = gpuwheel_home() / "headers" / digest.substr(0, 10);
  for (const auto& [header, text] : copies)
    write_header_copy((fixes.folder / header).make_preferred(), text, fixes.folder.string() + ".lock");
  return fixes;
}

}  // namespace gpuwheel::compile
