#include "engine/key.h"

#include "io/digest.h"

namespace gpuwheel::engine {

std::string digest_of_list(const Strings& items) {
  std::string text;
  for (const std::string& item : items) text += fmt::format("{} {}", item.size(), item);
  return sha256_hex(text);
}

std::string Key::digest() const {
  Strings parts{kind};
  for (const auto& [label, value] : fields) parts.insert(parts.end(), {label, value});
  return digest_of_list(parts);
}

Strings Key::changed_since(const std::map<std::string, std::string>& earlier) const {
  Strings labels;
  for (const auto& [label, value] : fields)
    if (!earlier.contains(label) || earlier.at(label) != value) labels.push_back(label);
  return labels;
}

}  // namespace gpuwheel::engine
