// The tokens of preprocessed C or C++, with the place that each came from.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/text.h"

namespace gpuwheel::slim {

using Index = std::uint32_t;  // of a token, a declaration, a namespace or an entity
using Word = std::uint32_t;   // equal tokens have equal words; 0 is no word

// Thrown when a text cannot be followed. The compiler then gets the text whole.
struct Doubt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class WordKind : std::uint8_t {
  symbol,
  number,
  literal,
  name,
  keyword,
  type_keyword,  // `int`
  attribute,     // `__attribute__`, which takes brackets and declares nothing
  pragma,        // a whole pragma that belongs to the code after it, such as `#pragma unroll`
};

struct Token {
  Index offset = 0;
  Word word = 0;
  Index partner = 0;  // of an opening bracket: the closing one
};

// A line marker, or a pragma that outlasts the code around it. No directive is cut out with a declaration.
struct Directive {
  Index offset = 0;
  Index size = 0;
  bool is_marker = false;
  // The place of the line after a marker. A pragma has that of the last marker.
  Index file = 0;
  Index line = 0;
};

class Tokens {
 public:
  // `text` must outlive the tokens. Throws Doubt when the brackets do not balance.
  explicit Tokens(std::string_view text);

  // The real tokens are those from 1 up to end(). A few `;` stand around them, so looking ahead is safe.
  Index end() const { return end_; }
  Word word(Index at) const { return list_[at].word; }
  std::string_view operator[](Index at) const { return spellings_[word(at)]; }
  WordKind kind(Index at) const { return kinds_[word(at)]; }
  bool is_name(Index at) const { return kind(at) == WordKind::name; }
  bool opens(Index at) const { return list_[at].partner != 0; }
  // The next token, or the token after the group of brackets that opens here.
  Index after(Index at) const { return (opens(at) ? list_[at].partner : at) + 1; }
  Index offset(Index at) const { return list_[at].offset; }
  Index end_offset(Index at) const { return offset(at) + static_cast<Index>((*this)[at].size()); }

  std::size_t word_count() const { return spellings_.size(); }
  std::string_view spelling(Word word) const { return spellings_[word]; }
  // 0 when the text lacks the word.
  Word find(std::string_view spelling) const;

  std::string_view text() const { return text_; }
  const std::vector<Directive>& directives() const { return directives_; }
  // The last directive before the token.
  const Directive& directive_before(Index at) const;
  std::string_view text_of(const Directive& line) const { return text_.substr(line.offset, line.size); }
  // As the markers name them. The first has no name, and stands for text before any marker.
  const Strings& files() const { return files_; }

 private:
  Word intern(std::string_view spelling);
  std::size_t read_directive(std::size_t at);
  std::size_t read_pragma_operator(std::size_t at);
  void add_pragma(std::size_t at, std::size_t size);
  void add_token(std::size_t at, std::size_t size);

  std::string_view text_;
  std::vector<Token> list_;
  Index end_ = 0;
  std::vector<Index> open_;
  std::vector<std::string_view> spellings_;
  std::vector<WordKind> kinds_;
  std::unordered_map<std::string_view, Word> words_;
  std::vector<Directive> directives_;
  Strings files_;
  std::unordered_map<std::string_view, Index> file_numbers_;
};

// The names and keywords in a pragma after `pragma` itself, such as `unroll` and `N`.
Strings words_of_pragma(std::string_view pragma);

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> spellings);

}  // namespace gpuwheel::slim
