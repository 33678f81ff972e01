#include "base/finding.h"

#include <algorithm>

namespace gpuwheel {

std::string_view to_string(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

bool has_error(const Findings& findings) {
  return std::ranges::any_of(findings, [](const Finding& f) { return f.severity == Severity::error; });
}

Value to_value(const Finding& finding) {
  Value value = Value::table({{"id", finding.id.name()},
                              {"severity", to_string(finding.severity)},
                              {"message", finding.message},
                              {"hint", finding.hint}});
  if (finding.line != 0) value.set("line", finding.line);
  return value;
}

Value to_value(const Findings& findings) {
  Value array = Value::array();
  for (const Finding& finding : findings) array.push(to_value(finding));
  return array;
}

Findings findings_from(const Value& array) {
  Findings findings;
  for (const Value& item : array.items()) {
    Finding finding{FindingId::from_data(item["id"].text()), Severity::error, item["message"].text(),
                    item["hint"].text(), static_cast<std::uint64_t>(item["line"].integer())};
    for (const Severity severity : {Severity::warning, Severity::note})
      if (item["severity"].text() == to_string(severity)) finding.severity = severity;
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace gpuwheel
