#include "binary/msvc_name.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace gpuwheel::binary {
namespace {

using CodeTable = std::map<std::string_view, std::string_view>;

// The empty names are a constructor's and a destructor's, which come from their class.
const CodeTable& msvc_operators() {
  static const CodeTable table = {{"0", ""},
                                  {"1", "~"},
                                  {"2", "operator new"},
                                  {"3", "operator delete"},
                                  {"4", "operator="},
                                  {"5", "operator>>"},
                                  {"6", "operator<<"},
                                  {"7", "operator!"},
                                  {"8", "operator=="},
                                  {"9", "operator!="},
                                  {"A", "operator[]"},
                                  {"B", "operator cast"},
                                  {"C", "operator->"},
                                  {"D", "operator*"},
                                  {"E", "operator++"},
                                  {"F", "operator--"},
                                  {"G", "operator-"},
                                  {"H", "operator+"},
                                  {"I", "operator&"},
                                  {"K", "operator/"},
                                  {"L", "operator%"},
                                  {"M", "operator<"},
                                  {"N", "operator<="},
                                  {"O", "operator>"},
                                  {"P", "operator>="},
                                  {"R", "operator()"},
                                  {"S", "operator~"},
                                  {"T", "operator^"},
                                  {"U", "operator|"},
                                  {"X", "operator*="},
                                  {"Y", "operator+="},
                                  {"Z", "operator-="},
                                  {"_0", "operator/="},
                                  {"_4", "operator&="},
                                  {"_5", "operator|="},
                                  {"_7", "vftable"}};
  return table;
}

const CodeTable& msvc_plain_types() {
  static const CodeTable table = {{"C", "signed char"},  {"D", "char"},           {"E", "unsigned char"},
                                  {"F", "short"},        {"G", "unsigned short"}, {"H", "int"},
                                  {"I", "unsigned int"}, {"J", "long"},           {"K", "unsigned long"},
                                  {"M", "float"},        {"N", "double"},         {"O", "long double"},
                                  {"X", "void"},         {"_J", "__int64"},       {"_K", "unsigned __int64"},
                                  {"_N", "bool"},        {"_W", "wchar_t"},       {"$$T", "std::nullptr_t"}};
  return table;
}

class MsvcNameReader {
 public:
  struct Unreadable : std::exception {};

  explicit MsvcNameReader(std::string_view text) : rest_(text) {}

  std::string qualified_name() {
    const Nesting nesting(*this);
    Strings parts{name_part(depth_ > 1)};
    while (!take("@")) parts.push_back(name_part(true));
    const bool structor = parts[0].empty() || parts[0][0] == '~' || parts[0][0] == '<';
    if (structor && parts.size() > 1) parts[0].insert(parts[0].starts_with('~') ? 1 : 0, parts[1]);
    std::ranges::reverse(parts);
    return join(parts, "::");
  }

  // Empty for a variable.
  std::string signature() {
    const char kind = next();
    if (is_digit(kind)) return {};
    std::string qualifier;
    // All but free and static functions have a `this`.
    if (!contains("YZCDKLST", {&kind, 1})) {
      for (const std::string_view mark : {"E", "G", "H"}) take(mark);
      qualifier = constness();
    }
    return function().second + qualifier;
  }

 private:
  // A digit stands for one of the first ten names or parameter types. A template starts new lists.
  struct Memory {
    Strings names;
    Strings types;
  };

  class Nesting {
   public:
    explicit Nesting(MsvcNameReader& reader) : depth_(reader.depth_) {
      if (++depth_ > 64) throw Unreadable();
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  bool take(std::string_view prefix) { return consume(rest_, prefix); }

  char next() {
    if (rest_.empty()) throw Unreadable();
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  std::string from_table(const CodeTable& table) {
    for (const auto& [code, text] : table)
      if (take(code)) return std::string(text);
    throw Unreadable();
  }

  // Recalled text can hold recalled text, so its total is limited.
  std::string recall(const Strings& list) {
    const auto index = static_cast<std::size_t>(next() - '0');
    if (index >= list.size() || recalled_ > 100'000) throw Unreadable();
    recalled_ += list[index].size();
    return list[index];
  }

  std::string remember(std::string name) {
    if (memory_.names.size() < 10 && !includes(memory_.names, name)) memory_.names.push_back(name);
    return name;
  }

  std::string name_part(bool remember_template) {
    if (!rest_.empty() && is_digit(rest_[0])) return recall(memory_.names);
    if (take("?$")) return remember_template ? remember(template_name()) : template_name();
    if (!rest_.starts_with("?A0x") && take("?")) return from_table(msvc_operators());
    std::string name;
    for (char c = next(); c != '@'; c = next()) name += c;
    return remember(name.starts_with('?') ? "(anonymous namespace)" : name);
  }

  std::string template_name() {
    const Nesting nesting(*this);
    Memory outer = std::exchange(memory_, {});
    const std::string name = name_part(false);
    Strings arguments;
    while (!take("@"))
      if (!take("$$V") && !take("$$Z") && !take("$S")) arguments.push_back(take("$0") ? number() : type());
    memory_ = std::move(outer);
    return fmt::format("{}<{}>", name, join(arguments, ", "));
  }

  // 1 to 10 as one digit less, and anything else in hexadecimal with the digits A to P.
  std::string number() {
    const std::string sign = take("?") ? "-" : "";
    char c = next();
    if (is_digit(c)) return sign + std::to_string(c - '0' + 1);
    std::uint64_t value = 0;
    for (; c != '@'; c = next()) value = value << 4 | ((c - 'A') & 15);
    return sign + std::to_string(value);
  }

  std::string constness() {
    const char mark = next();
    if (mark < 'A' || mark > 'D') throw Unreadable();
    return mark == 'B' || mark == 'D' ? " const" : "";
  }

  std::string qualified_type() {
    const std::string qualifier = constness();
    return type() + qualifier;
  }

  std::string pointer(std::string_view mark) {
    if (take("6")) {
      const auto [result, parameters] = function();
      return fmt::format("{} {}{}", result, mark.empty() ? "" : fmt::format("({})", mark), parameters);
    }
    for (const std::string_view flag : {"E", "I", "F"}) take(flag);
    return qualified_type() += mark;
  }

  std::string type() {
    const Nesting nesting(*this);
    if (take("T") || take("U") || take("V") || take("W4")) return qualified_name();
    if (take("P") || take("Q") || take("R") || take("S")) return pointer("*");
    if (take("A")) return pointer("&");
    if (take("$$Q")) return pointer("&&");
    if (take("$$A")) return pointer("");
    if (take("$$C") || take("?")) return qualified_type();
    return from_table(msvc_plain_types());
  }

  // The result and the parameters.
  std::pair<std::string, std::string> function() {
    next();  // the calling convention
    const std::string result = take("@") ? "" : type();
    Strings parameters;
    for (bool more = !take("X"); more && !take("@");) {
      more = !take("Z");
      parameters.push_back(more ? parameter() : "...");
    }
    if (!take("Z")) take("_E");  // whether it may throw
    return {result, fmt::format("({})", join(parameters, ", "))};
  }

  std::string parameter() {
    if (!rest_.empty() && is_digit(rest_[0])) return recall(memory_.types);
    const std::size_t before = rest_.size();
    std::string text = type();
    if (before - rest_.size() > 1 && memory_.types.size() < 10) memory_.types.push_back(text);
    return text;
  }

  std::string_view rest_;
  Memory memory_;
  int depth_ = 0;
  std::size_t recalled_ = 0;
};

}  // namespace

std::string decode_msvc_name(std::string_view symbol) {
  // The compiler itself cuts names at 4096 characters.
  MsvcNameReader reader(symbol.substr(1, 4096));
  std::string name;
  try {
    name = reader.qualified_name();
    return name + reader.signature();
  } catch (const MsvcNameReader::Unreadable&) {
    return name.empty() ? name : name + "(...)";
  }
}

}  // namespace gpuwheel::binary
