#include "slim/namespaces.h"

#include <algorithm>

namespace gpuwheel::slim {

void merge_into(NamespaceSet& set, const NamespaceSet& more) {
  set.resize(std::max(set.size(), more.size()));
  for (std::size_t i = 0; i < more.size(); ++i)
    if (more[i]) set[i] = true;
}

Index Namespaces::open(Index parent, Word name, bool is_inline) {
  // `namespace detail` also reopens a `detail` that lies in an inline namespace of the parent.
  for (auto [found, end] = by_name_.equal_range(name); found != end; ++found) {
    Index above = list_[found->second].parent;
    while (above != parent && name != 0 && list_[above].is_inline && list_[above].name != 0)
      above = list_[above].parent;
    if (above == parent) return found->second;
  }
  const auto space = static_cast<Index>(list_.size());
  list_.push_back({parent, name, is_inline || name == 0});
  if (list_.back().is_inline) list_[parent].shown.push_back(space);
  by_name_.emplace(name, space);
  sets_.clear();
  return space;
}

void Namespaces::add_directive(Index from, const std::vector<Index>& targets, Index at) {
  for (const Index target : targets) {
    auto& directives = list_[from].directives;
    if (std::ranges::count(directives, target, &std::pair<Index, Index>::first) > 0) continue;
    directives.emplace_back(target, at);
    directive_tokens_.push_back(at);
  }
}

void Namespaces::add_alias(Word name, const std::vector<Index>& targets) {
  for (const Index target : targets) {
    const auto [first, end] = aliases_.equal_range(name);
    if (std::none_of(first, end, [&](const auto& alias) { return alias.second == target; }))
      aliases_.emplace(name, target);
  }
}

bool Namespaces::is_unnamed(Index space) const {
  for (; space != global; space = list_[space].parent)
    if (list_[space].name == 0) return true;
  return false;
}

void Namespaces::add_reachable(Index space, Index at, NamespaceSet& set) const {
  for (std::vector<Index> pending{space}; !pending.empty();) {
    const Namespace& next = list_[pending.back()];
    const bool is_new = !set[pending.back()];
    set[pending.back()] = true;
    pending.pop_back();
    if (!is_new) continue;
    pending.insert(pending.end(), next.shown.begin(), next.shown.end());
    for (const auto& [target, token] : next.directives)
      if (token < at) pending.push_back(target);
  }
}

const NamespaceSet& Namespaces::cached(Index space, Index at, bool with_parents) const {
  const auto directives =
      static_cast<std::size_t>(std::ranges::lower_bound(directive_tokens_, at) - directive_tokens_.begin());
  const auto [known, is_new] = sets_.try_emplace({space, directives, with_parents}, list_.size());
  for (; is_new; space = list_[space].parent) {
    add_reachable(space, at, known->second);
    if (!with_parents || space == global) break;
  }
  return known->second;
}

const NamespaceSet& Namespaces::inside(Index space, Index at) const {
  return cached(space, at, false);
}

const NamespaceSet& Namespaces::around(Index space, Index at) const {
  return cached(space, at, true);
}

std::vector<Index> Namespaces::associated_with(Index space) const {
  while (list_[space].is_inline) space = list_[space].parent;
  std::vector<Index> spaces{space};
  for (std::size_t i = 0; i < spaces.size(); ++i) {
    const std::vector<Index>& shown = list_[spaces[i]].shown;
    spaces.insert(spaces.end(), shown.begin(), shown.end());
  }
  return spaces;
}

std::vector<Index> Namespaces::find(Word name, const NamespaceSet& among) const {
  std::vector<Index> spaces;
  for (auto [found, end] = by_name_.equal_range(name); found != end; ++found)
    if (holds(among, list_[found->second].parent)) spaces.push_back(found->second);
  for (auto [found, end] = aliases_.equal_range(name); found != end; ++found) spaces.push_back(found->second);
  return spaces;
}

}  // namespace gpuwheel::slim
