// Says in one pass over a line which of many patterns can match it, so that most lines meet none.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace gpuwheel::explain {

// Finds many literals at once, by a hash of the 8 or 4 symbols at each position. No step waits for the one
// before, which makes it several times as fast as an automaton.
class LiteralSet {
 public:
  static constexpr std::size_t shortest = 4;
  static constexpr std::size_t padding = 8;  // readable bytes that must stand before the text

  void add(const std::string& literal, std::uint32_t owner);
  // Appends the owners of the literals that occur, some more than once.
  void find(std::string_view symbols, std::vector<std::uint32_t>& owners) const;

 private:
  // Few bits are set, since each false alarm costs as much as twenty positions.
  static constexpr int hash_bits = 19;
  static constexpr int bits_per_chain = 6;

  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t next = 0;  // in the same chain
    std::string literal;
    std::vector<std::uint32_t> owners;
  };

  template <class Word>
  static std::uint32_t hash_of(const char* end);
  void collect(std::uint32_t hash, std::string_view before, std::vector<std::uint32_t>& owners) const;

  std::vector<std::uint64_t> used_ = std::vector<std::uint64_t>(1U << (hash_bits - bits_per_chain));
  std::vector<std::uint32_t> first_ = std::vector<std::uint32_t>(used_.size());
  std::vector<Entry> entries_{1};  // 0 is none
};

class Prefilter {
 public:
  // The next pattern, by its required_literals(). With none it is never a candidate.
  void add(const std::vector<Strings>& clauses);

  // The numbers of the patterns that can match `text` and are not `ignored`, in rising order.
  const std::vector<std::uint32_t>& candidates(std::string_view text,
                                               const std::vector<std::uint8_t>& ignored);

 private:
  std::string_view symbols_of(std::string_view text);
  void confirm(std::string_view symbols);

  LiteralSet best_;                               // of each pattern's first clause; the owner is the pattern
  LiteralSet further_;                            // of its other clauses; the owner is the clause
  std::vector<std::uint32_t> clauses_before_{0};  // by pattern, and one more
  std::vector<std::pair<std::uint32_t, Strings>> unindexed_;

  std::string symbols_;
  std::vector<std::uint32_t> found_;
  std::vector<std::uint32_t> found_clauses_;
  std::vector<std::uint8_t> is_found_;  // by clause
};

}  // namespace gpuwheel::explain
