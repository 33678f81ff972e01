#include "store/xml.h"

#include <pugixml.hpp>

namespace gpuwheel::store {
namespace {

Value element_value(const pugi::xml_node& node, const Strings& lists, int depth) {
  constexpr int deepest = 16;
  constexpr std::size_t widest = 256;
  Value table = Value::table();
  std::map<std::string, Value> arrays;
  for (const pugi::xml_node& child : node.children()) {
    if (child.type() != pugi::node_element || depth == deepest) continue;
    if (includes(lists, child.name()))
      arrays.try_emplace(child.name(), Value::array())
          .first->second.push(element_value(child, lists, depth + 1));
    else if (table.members().size() < widest)
      table.set(child.name(), element_value(child, lists, depth + 1));
  }
  for (auto& [name, items] : arrays) table.set(name, std::move(items));
  return table.members().empty() ? Value(node.child_value()) : table;
}

}  // namespace

Value parse_xml(std::string_view text, const Strings& lists) {
  // S3 sends white space while it works, even before the declaration.
  const std::string_view trimmed = trim(text);
  pugi::xml_document document;
  if (!document.load_buffer(trimmed.data(), trimmed.size())) return {};
  return element_value(document, lists, 0);
}

}  // namespace gpuwheel::store
