#include "fixes/applied.h"

#include <map>

namespace gpuwheel::fixes {

Applied applied(const Fix& fix, std::string file, std::string_view detail) {
  return {fix.id, std::move(file), detail.empty() ? fix.summary : fmt::format("{}: {}", fix.summary, detail),
          fix.name};
}

Value to_value(AppliedFixes fixes, bool with_names) {
  if (!with_names)
    for (Applied& fix : fixes) fix.name.clear();
  sort_unique(fixes);
  Value array = Value::array();
  for (const Applied& fix : fixes) {
    Value item = Value::table(
        {{"id", fix.id}, {"file", fix.file.empty() ? Value() : Value(fix.file)}, {"message", fix.message}});
    if (with_names) item.set("name", fix.name);
    array.push(std::move(item));
  }
  return array;
}

AppliedFixes applied_from(const Value& array) {
  AppliedFixes fixes;
  for (const Value& item : array.items())
    fixes.push_back({item["id"].text(), item["file"].text(), item["message"].text(), item["name"].text()});
  return fixes;
}

Findings notes_of(AppliedFixes fixes) {
  constexpr std::size_t most_files = 3;
  sort_unique(fixes);
  std::map<std::pair<std::string, std::string>, Strings> files_of;
  for (const Applied& fix : fixes) {
    Strings& files = files_of[{fix.id, fix.message}];
    if (!fix.file.empty() && !includes(files, fix.file)) files.push_back(fix.file);
  }
  Findings notes;
  for (auto& [fix, files] : files_of) {
    if (const std::size_t count = files.size(); count > most_files) {
      files.resize(most_files - 1);
      files.push_back(counted(count - files.size(), "other file"));
    }
    const std::string where = files.empty() ? "" : fmt::format(" (in {})", join_words(files, "and"));
    notes.push_back({FindingId::from_data(fix.first), Severity::note, printable(fix.second + where)});
  }
  return notes;
}

}  // namespace gpuwheel::fixes
