// A preprocessed text as a list of pieces that can be kept or cut, and the names by which each is found.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "slim/declaration.h"
#include "slim/namespaces.h"

namespace gpuwheel::slim {

// Ordered by how much of a file may be cut.
enum class Origin : std::uint8_t { project, library, python };

// A declaration in a namespace, or a member of a class.
struct Piece : Declaration {
  Origin origin = Origin::project;
  Index space = 0;                 // the namespace in which its names are looked up
  Index block = 0;                 // the braces of the namespace around it
  Index next = 0;                  // the piece after its members, which follow it directly
  Index owner = 0;                 // the class that it stands in, or itself
  bool is_member = false;          // stands in a class, or defines a member outside its class
  bool is_unnamed_member = false;  // a constructor, a destructor or an operator
  bool is_in_template = false;
  bool is_preamble = false;    // nvcc includes it by itself, and the code that nvcc generates may need it
  bool is_unattached = false;  // completes a declaration that was not found
};

// All declarations of one name in one namespace, with their specialisations and their members' definitions.
struct Entity {
  Word name = 0;
  Index space = 0;
  Index first_token = 0;
  std::vector<Index> pieces{};
  bool is_type = false;  // a class, an enumeration or an alias
  bool is_function = false;
};

// `namespace x {` or `extern "C" {`.
struct Block {
  Index begin = 0;
  Index end = 0;  // the token after the brace
  Index parent = 0;
  Index space = 0;
};

// `using namespace` or `namespace x =`, outside functions. These are never cut.
struct NamespaceLine {
  Index begin = 0;
  Index end = 0;
  Index block = 0;
  std::vector<Index> targets{};
};

class Outline {
 public:
  Outline(const Tokens& text, const std::function<Origin(const std::string& file)>& origin_of);

  // The namespaces that the name from `at` on may mean, such as `torch::nn`. A name that is not qualified is
  // sought in `visible`.
  std::vector<Index> namespaces_named(Index at, const NamespaceSet& visible) const;
  // Where the name from `at` on ends, if only namespaces qualify it, and the entities that it may mean. The
  // name ends at the first part that is no namespace.
  std::pair<Index, std::vector<Index>> entities_named(Index at, Index space) const;

  const Tokens& tokens;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)
  DeclarationReader reader;
  Namespaces namespaces;
  std::vector<Origin> origins;  // by file
  std::vector<Block> blocks{{}};
  std::vector<NamespaceLine> namespace_lines;
  std::vector<Piece> pieces;
  std::vector<Entity> entities;
  std::vector<std::vector<Index>> entities_by_name;
  std::vector<bool> is_virtual;       // by word: some class has a virtual function of this name
  std::vector<bool> is_static;        // by word: some class has a static function of this name
  std::vector<bool> may_name_a_type;  // by word: in any scope, also as a template's parameter

 private:
  void read_namespace(Index at, Index limit, Index block, int depth);
  Index read_block_head(Index at, Index& space);
  Index read_namespace_line(Index at, Index block);
  Index read_piece(Index at, Index limit, Index block, const Piece* owner, int depth);
  void read_members(Index number, int depth);
  void read_local_aliases(const Piece& piece);
  Origin origin_of(const Declaration& declaration) const;
  void attach(Index number);
  void declare(Word name, Index number);
  void mark_preamble();
};

}  // namespace gpuwheel::slim
