#include "compile/python_evidence.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "compile/declarations.h"
#include "platform/hash.h"

namespace gpuwheel::compile {
namespace {

// Ordered by how much of Python a declaration from there may know.
enum class Origin { project, torch, python };

bool lies_in(const std::string& file, const std::string& folder) {
  const auto spell = [](const std::string& path) {
    return lower(Path(replace_all(path, "\\", "/")).lexically_normal().generic_string());
  };
  return !folder.empty() && spell(file).starts_with(spell(folder + "/"));
}

// The preprocessor leaves these pragmas as they are, and the compiler expands them. `line` has no blanks.
bool may_name_macro(std::string_view line) {
  consume(line, "#pragma");
  if (!consume(line, "GCC")) consume(line, "clang");
  return std::ranges::any_of(Strings{"pack", "unroll", "omp", "loop"},
                             [&](const std::string& name) { return line.starts_with(name); }) &&
         lower(line) != line;
}

class Examiner {
 public:
  explicit Examiner(const HeaderFolders& folders) : folders_(&folders) {}

  Evidence examine(std::string_view text) {
    if (!read_declarations(text, result_.files,
                           [this](const Declaration& declaration) { visit(declaration); }))
      rule_out("its preprocessed text could not be followed");
    if (result_.why_not.empty()) result_.digest = to_hex(hasher_.finish());
    std::erase_if(result_.files,
                  [](const std::string& file) { return file.empty() || file.starts_with('<'); });
    return std::move(result_);
  }

 private:
  void rule_out(const std::string& reason) {
    if (result_.why_not.empty()) result_.why_not = reason;
  }

  Origin origin_of_file(const std::string& file) const {
    // Debian keeps the real pyconfig.h in a folder of its own.
    if (glob_match("/usr/include/*/python3*/pyconfig.h", file)) return Origin::python;
    // Other subfolders are where pip puts the headers of packages.
    for (const char* part : {"", "/cpython", "/internal"})
      if (!folders_->python.empty() && lies_in(file, folders_->python + part) &&
          !lies_in(Path(replace_all(file, "\\", "/")).parent_path().string(), folders_->python + part))
        return Origin::python;
    for (const std::string& folder : folders_->torch) {
      if (lies_in(file, folder + "/pybind11")) return Origin::python;
      if (lies_in(file, folder)) return Origin::torch;
    }
    return Origin::project;
  }

  // The strictest of its files.
  Origin origin_of(const Declaration& declaration) {
    while (origins_.size() < result_.files.size()) {
      origins_.push_back(origin_of_file(result_.files[origins_.size()]));
      python_began_ = python_began_ || origins_.back() == Origin::python;
    }
    Origin origin = Origin::python;
    for (const std::size_t file : declaration.files) origin = std::min(origin, origins_[file]);
    return origin;
  }

  // The first name in `tokens`, up to `end`, that leads to Python.
  std::string_view python_name(const Tokens& tokens, std::size_t end) const {
    for (std::size_t i = 0; i < end; ++i) {
      const std::string_view before = i > 0 ? tokens[i - 1] : "";
      if (before == "." || !is_identifier(tokens[i])) continue;
      if (names_.contains(tokens[i])) return tokens[i];
      const bool as_scope = before == "namespace" || tokens[0] == "namespace" ||
                            (i + 1 < tokens.size() && tokens[i + 1] == "::");
      if (as_scope && scopes_.contains(tokens[i])) return tokens[i];
    }
    return {};
  }

  // torch declares PyObject before Python defines it, so its own functions hand one out under no such name.
  static std::string_view opaque_use(const Tokens& tokens) {
    for (const std::string_view token : tokens)
      if (is_identifier(token) &&
          (token.starts_with("ob_") || (token.size() > 4 && contains(lower(token), "pyobj"))))
        return token;
    return {};
  }

  void visit_pragma(const Declaration& declaration, Origin origin) {
    const std::string line = replace_all(declaration.tokens[0], " ", "");
    if (origin == Origin::project && folders_->macros_remain && may_name_macro(line))
      rule_out(fmt::format("{} may hide a macro in a #pragma", result_.files[declaration.files.back()]));
    std::string_view library = trim(line);
    if (origin == Origin::python && consume(library, "#pragmacomment(lib,\"") &&
        consume_suffix(library, "\")") && result_.library.empty())
      result_.library = library;
    else if (origin != Origin::python ||
             !(contains(line, "diag") || contains(line, "warning") || contains(line, "once")))
      add_to_digest(declaration);
  }

  void visit(const Declaration& declaration) {
    if (!result_.why_not.empty()) return;
    const Origin origin = origin_of(declaration);
    if (declaration.tokens.size() == 1 && declaration.tokens[0].starts_with('#'))
      visit_pragma(declaration, origin);
    else
      visit_code(declaration, origin);
  }

  void note_early_use(const Tokens& tokens) {
    used_early_.insert(tokens.begin(), tokens.end());
    // `struct _ts* state;` declares _ts too.
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i)
      if (tokens[i] == "struct" || tokens[i] == "union" || tokens[i] == "class")
        early_tags_.insert(tokens[i + 1]);
  }

  // Whether code outside torch could hold a pointer to what `declaration` now defines.
  bool was_used_early(std::string_view name, const Declaration& declaration) const {
    const Tokens& tokens = declaration.tokens;
    const bool is_defined_here = std::ranges::search(tokens, Tokens{name, "{"}).begin() != tokens.end();
    return (declared_.contains(name) && used_early_.contains(name)) ||
           (is_defined_here && early_tags_.contains(name) && declaration.scope.size() <= 1 &&
            (declaration.scope.empty() || declaration.scope[0].starts_with('"')));
  }

  void visit_code(const Declaration& declaration, Origin origin) {
    const Tokens& tokens = declaration.tokens;
    const bool in_pybind = std::ranges::find(declaration.scope, "pybind11") != declaration.scope.end();
    const bool from_python = std::ranges::any_of(
        declaration.files, [&](std::size_t file) { return origins_[file] == Origin::python; });
    if (!python_began_ && origin == Origin::project) note_early_use(tokens);
    std::string_view name;
    // Until Python's first header no name can mean anything of Python's, though torch declares a few ahead.
    if (python_began_ || origin == Origin::project || tokens[0] == "namespace")
      name = in_pybind || from_python ? "pybind11 or Python" : python_name(tokens, tokens.size());
    if (name.empty() && origin == Origin::project) name = opaque_use(tokens);
    const std::string& file = result_.files[declaration.files.back()];
    // __builtin_LINE() and line information tell equal text in two branches of an #if apart.
    if (origin == Origin::project && !contains(file, "/usr/include/"))
      hasher_.update(std::to_string(declaration.lines));
    if (name.empty() && is_spare(declaration))
      set_aside(tokens);
    else if (name.empty())
      add_to_digest(declaration);
    else if (origin == Origin::project)
      rule_out(fmt::format("{} uses {}", file, name));
    else if (!in_pybind)  // what is inside can be reached only through its name, or one of its types
      taint(declaration, origin, file);
  }

  void taint(const Declaration& declaration, Origin origin, const std::string& file) {
    const Tokens& tokens = declaration.tokens;
    if (tokens.size() > 2 && tokens[0] == "namespace") {
      scopes_.insert(tokens[1]);
      return;
    }
    if (tokens.size() > 2 && tokens[0] == "using" && tokens[1] == "namespace")
      rule_out(file + " opens pybind11's namespace");
    const auto head = static_cast<std::size_t>(std::ranges::find(tokens, "{") - tokens.begin());
    const bool needs_python_type = !python_name(tokens, head).empty();
    for (const Declarator& declarator : declarators_of(tokens)) {
      // These are found without being named, so their own signature must keep them away from other code.
      const bool implicit = declarator.completes || declarator.name == "operator";
      if (implicit && !needs_python_type)
        rule_out(fmt::format("{} hides Python behind {}", file, declarator.name));
      else if (origin == Origin::torch && !needs_python_type && declared_.contains(declarator.name) &&
               !classes_ahead_.contains(declarator.name))
        rule_out(fmt::format("{} declares {} again, with Python", file, declarator.name));
      else if (!implicit && was_used_early(declarator.name, declaration))
        rule_out(fmt::format("{} is used before {} defines it", declarator.name, file));
      else if (!implicit)
        names_.insert(declarator.name);
    }
  }

  // Each Python includes other headers of the C library, in another order. What they declare emits nothing,
  // and counts only once it is named.
  bool is_spare(const Declaration& declaration) const {
    const Tokens& tokens = declaration.tokens;
    const std::string& file = result_.files[declaration.files.front()];
    if (!python_began_ || tokens.size() < 3 || tokens.back() != ";" || declaration.scope != Tokens{"\"C\""})
      return false;
    const bool only_a_type = (tokens[0] == "struct" || tokens[0] == "enum") && tokens.end()[-2] == "}";
    const bool emits_nothing = tokens[0] == "typedef" || only_a_type ||
                               (tokens[0] == "extern" && std::ranges::count(tokens, "=") == 0);
    return emits_nothing && contains(file, "/usr/include/");
  }

  void set_aside(const Tokens& tokens) {
    for (const Declarator& declarator : declarators_of(tokens)) spare_.emplace(declarator.name, tokens);
  }

  // For the strings that __FILE__ gives. torch's assertions put those into other strings, escaped once more.
  std::string without_folders(std::string_view literal) const {
    std::string text(literal);
    for (const std::string& folder : folders_->movable)
      for (const std::string_view backslash : {R"(\\)", R"(\\\\)"})
        if (folder.size() > 1) text = replace_all(text, '"' + replace_all(folder, "\\", backslash), "\"");
    return text;
  }

  void take_up(std::string_view name) {
    while (auto node = spare_.extract(name)) add_to_digest({.tokens = std::move(node.mapped())});
  }

  void add_to_digest(const Declaration& declaration) {
    const Tokens& tokens = declaration.tokens;
    if (!spare_.empty())
      for (const std::string_view token : tokens) take_up(token);
    if (tokens.size() > 2 && (tokens.end()[-3] == "class" || tokens.end()[-3] == "struct"))
      classes_ahead_.insert(tokens.end()[-2]);
    for (const Declarator& declarator : declarators_of(declaration.tokens))
      if (declaration.tokens.back() == ";" && !declarator.completes) declared_.insert(declarator.name);
    for (const std::string_view token : declaration.scope) pending_.append(token) += ':';
    for (const std::string_view token : tokens) {
      const bool may_hold_path =
          token.starts_with('"') && token.find_first_of("/\\") != std::string_view::npos;
      (may_hold_path ? pending_.append(without_folders(token)) : pending_.append(token)) += '\n';
    }
    // Saying `struct X;` or `using Y = X;` again changes nothing. Whether GCC reads both of two equal headers
    // depends on their times, and torch has such a pair.
    const bool only_names = (tokens.size() == 3 && tokens[0] == "struct") ||
                            (tokens.size() == 5 && tokens[0] == "using" && tokens[2] == "=");
    if (!only_names || said_.insert(pending_).second) hasher_.update(pending_);
    pending_.clear();
  }

  const HeaderFolders* folders_;
  Evidence result_;
  std::vector<Origin> origins_;
  std::unordered_set<std::string_view> names_;  // of all that is, or leads to, Python
  std::unordered_set<std::string_view> scopes_{"pybind11"};
  std::unordered_set<std::string_view> declared_;       // without Python, and perhaps still to be defined
  std::unordered_set<std::string_view> used_early_;     // outside torch, before Python's first header
  std::unordered_set<std::string_view> early_tags_;     // the same, after `struct`
  std::unordered_set<std::string_view> classes_ahead_;  // as in `class X;`
  std::multimap<std::string_view, Tokens> spare_;
  std::unordered_set<std::string> said_;
  bool python_began_ = false;
  Hasher hasher_;
  std::string pending_;
};

}  // namespace

Evidence examine_preprocessed(std::string_view text, const HeaderFolders& folders) {
  return Examiner(folders).examine(text);
}

bool names_python(std::string_view object) {
  using namespace std::string_view_literals;
  for (const std::string_view start : {"\0Py"sv, "\0_Py"sv, "__imp_Py"sv, "__imp__Py"sv})
    for (std::size_t at = object.find(start); at != std::string_view::npos; at = object.find(start, at + 1)) {
      // Three bytes turn up in any machine code; a name goes on.
      const std::string_view rest = object.substr(at + start.size(), 4);
      if (rest.size() == 4 && std::ranges::all_of(rest, [](char c) { return is_letter(c) || c == '_'; }) &&
          (rest[0] < 'a'))
        return true;
    }
  return contains(object, "8pybind11") || contains(object, "@pybind11@");
}

}  // namespace gpuwheel::compile
