// The namespaces of a text, and which of them a name can be found in.
//
// Every answer is a superset of what C++ would search: an inner name never hides an outer one here.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "slim/tokens.h"

namespace gpuwheel::slim {

using NamespaceSet = std::vector<bool>;  // by namespace; it may be shorter than their number

inline bool holds(const NamespaceSet& set, Index space) {
  return space < set.size() && set[space];
}
void merge_into(NamespaceSet& set, const NamespaceSet& more);

class Namespaces {
 public:
  static constexpr Index global = 0;

  // A name of 0 is the unnamed namespace.
  Index open(Index parent, Word name, bool is_inline);
  // `using namespace`, at the token `at`.
  void add_directive(Index from, const std::vector<Index>& targets, Index at);
  // `namespace name =`, in any scope.
  void add_alias(Word name, const std::vector<Index>& targets);

  std::size_t size() const { return list_.size(); }
  Index parent_of(Index space) const { return list_[space].parent; }
  bool is_inline(Index space) const { return list_[space].is_inline; }
  bool is_unnamed(Index space) const;

  // Where `space::name` looks, with the directives before the token `at`. The result holds until the next
  // change to the namespaces.
  const NamespaceSet& inside(Index space, Index at) const;
  // Where a plain name in `space` looks.
  const NamespaceSet& around(Index space, Index at) const;
  // Where a call looks when an argument's type is from `space`.
  std::vector<Index> associated_with(Index space) const;
  // The namespaces that `name` may mean, if it is sought in `among`.
  std::vector<Index> find(Word name, const NamespaceSet& among) const;

 private:
  struct Namespace {
    Index parent = 0;
    Word name = 0;
    bool is_inline = false;  // or unnamed: the parent shows its members
    std::vector<Index> shown{};
    std::vector<std::pair<Index, Index>> directives{};  // the target, and the directive's token
  };

  void add_reachable(Index space, Index at, NamespaceSet& set) const;
  const NamespaceSet& cached(Index space, Index at, bool with_parents) const;

  std::vector<Namespace> list_{{}};
  std::multimap<Word, Index> by_name_;
  std::multimap<Word, Index> aliases_;
  std::vector<Index> directive_tokens_;
  mutable std::map<std::tuple<Index, std::size_t, bool>, NamespaceSet> sets_;
};

}  // namespace gpuwheel::slim
