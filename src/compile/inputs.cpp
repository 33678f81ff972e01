#include "compile/inputs.h"

#include <set>

#include "compile/mentions.h"
#include "io/digest.h"
#include "io/text_file.h"
#include "platform/file_lookup.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

constexpr std::size_t most_places = 500'000;

// A folder, spelled so that it can be found again after a move. `prefix` is empty or ends in a slash.
struct Place {
  int folder = -1;
  std::string prefix;

  auto operator<=>(const Place&) const = default;
};

// A new hard link moves a file's time of change too, and uv makes thousands for each new environment. To put
// another file in its place, it would have to touch the folder.
bool changed_since(const std::string& path, const FileStamp& stamp, std::int64_t began) {
  if (stamp.changed < began) return false;
  std::error_code gone;
  const Path real = std::filesystem::canonical(path, gone);
  return gone || stamp.modified >= began || !has_other_links(path) ||
         status_of(real.parent_path()).modified >= began;
}

// What GCC compares before the content: the size, and the second of the last write.
std::pair<std::uint64_t, std::int64_t> look_of(const FileStamp& stamp) {
  return {stamp.size, stamp.modified / 1'000'000'000};
}

// nvcc.exe hands each folder on to cl with forward slashes.
std::string plain_spelling(const std::string& folder, Os os) {
  return os == Os::windows ? replace_all(folder, "\\", "/") : folder;
}

// Files are matched by identity, because compilers respell their paths.
class Tracer {
 public:
  Tracer(const Invocation& invocation, const Key& key, const Reading& reading, Digests& headers)
      : invocation_(&invocation),
        folders_(&key.folders),
        began_(reading.began),
        paths_(reading.paths),
        headers_(&headers) {
    paths_->check_folders();
    for (const std::string& file : reading.files) {
      const std::optional<FileStamp> stamp = files_.stamp(file);
      if (!stamp) throw Uncacheable(fmt::format("the compiler read {}, which is not there", file));
      listed_[*stamp].path = file;
      in_order_.push_back(&listed_[*stamp]);
      looks_.insert(look_of(*stamp));
    }
    std::set<std::string> searched;
    for (int i = 1; i < std::ssize(invocation.folders); ++i) {
      search_.push_back({i, ""});
      searched.insert(plain_spelling(invocation.folders[i], invocation.os()));
    }
    for (const std::string& folder : reading.probe.folders)
      if (!searched.contains(plain_spelling(folder, invocation.os()))) {
        const Input own = installed(Input::Kind::header, folder);
        if (const Place place{own.folder, own.name + "/"}; std::ranges::count(search_, place) == 0)
          search_.push_back(place);
      }
  }

  // A part of a compiler moves with it.
  Input installed(Input::Kind kind, const std::string& path) const {
    for (auto i = static_cast<int>(invocation_->folders.size()); i < std::ssize(*folders_); ++i)
      if (const auto name = name_inside(path, (*folders_)[i])) return {kind, i, *name};
    return {kind, -1, path};
  }

  Inputs trace() {
    look({0, ""}, Path(invocation_->source).filename().string(), false);
    for (const std::string& name : invocation_->forced) {
      look({}, name, false);
      look({0, ""}, name, false);
      search(name, false);
    }
    for (const std::string& definition : invocation_->definitions) {
      find_header_names(definition, loose_);
      find_tests_of_macro(definition, tested_anywhere_);
      if (const std::string word = find_mentions(definition).obstacle; !word.empty())
        throw Uncacheable("a macro on the command line uses " + word);
    }
    settle();
    for (const Listed* file : in_order_)
      if (!file->mentions) explain(*file);
    refuse_precompiled_headers();
    add_twins();
    return std::move(inputs_);
  }

 private:
  struct Listed {
    std::string path;
    std::optional<Mentions> mentions;  // once it has been reached
    std::string digest;
  };

  std::string path_of(const Place& place, const std::string& name) const {
    return Input{.folder = place.folder, .name = place.prefix + name}.path(*folders_);
  }

  void check_was_absent(const std::string& path) {
    if (absent_.insert(path).second) paths_->check_was_absent(path, began_);
  }

  // Records the first folder on the way that is missing, which stands for all names below it.
  bool has_folders(const Place& place, const std::string& name, bool tested) {
    for (std::size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;) {
      const auto [known, is_new] = is_folder_.try_emplace({place.folder, place.prefix + name.substr(0, end)});
      if (is_new) {
        const std::string path = path_of(place, name.substr(0, end));
        known->second = files_.has_folder(path);
        if (known->second)
          PathWatch::check_inner_folder(path, began_);
        else
          inputs_.push_back({Input::Kind::no_folder, place.folder, known->first.prefix});
      }
      if (known->second) continue;
      if (tested) check_was_absent(path_of(place, name.substr(0, end)));
      return false;
    }
    return true;
  }

  // Returns whether there is such a file. If it is `tested`, its mere presence matters too.
  bool look(Place place, const std::string& name, bool tested) {
    if (name.empty() || name.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) return false;
    // A string in a macro may name one of these, which are always new.
    if (name.starts_with("/proc/") || name.starts_with("/sys/")) return false;
    if (Path(name).has_root_directory()) place = {};
    if (!has_folders(place, name, tested)) return false;
    const auto [known, is_new] = looked_.try_emplace({place.folder, place.prefix + name});
    if (looked_.size() > most_places) throw Uncacheable("its headers can be reached in too many ways");
    Input input{Input::Kind::no_file, place.folder, known->first.prefix};
    Seen& seen = known->second;
    if (is_new) {
      const std::optional<FileStamp> stamp = files_.stamp(input.path(*folders_));
      if (stamp && changed_since(input.path(*folders_), *stamp, began_))
        throw Uncacheable(fmt::format("{} changed during the compile", input.path(*folders_)));
      if (stamp) PathWatch::check_link(input.path(*folders_), began_);
      const auto file = stamp ? listed_.find(*stamp) : listed_.end();
      seen = {stamp.has_value(), !stamp || file != listed_.end()};
      if (file != listed_.end()) reach(input, file->first, file->second);
      if (!seen.recorded && looks_.contains(look_of(*stamp))) lookalikes_.push_back(input);
      if (seen.recorded) inputs_.push_back(input);
    }
    if (tested && !seen.exists) check_was_absent(input.path(*folders_));
    if (tested && !std::exchange(seen.recorded, true))
      inputs_.push_back({Input::Kind::present, input.folder, input.name});
    return seen.exists;
  }

  void reach(Input& input, const FileStamp& stamp, Listed& file) {
    if (!file.mentions) {
      const std::string content = read_file(file.path, gib);
      if (files_.stamp(file.path) != stamp)
        throw Uncacheable(fmt::format("{} changed during the compile", file.path));
      file.mentions =
          find_mentions(contains(content, std::string_view("\0", 1)) ? decode_text(content) : content);
      file.digest = sha256_hex(content);
      if (!file.mentions->obstacle.empty())
        throw Uncacheable(fmt::format("{} uses {}", file.path, file.mentions->obstacle));
    }
    input.kind = Input::Kind::header;
    input.digest = file.digest;
    headers_->remember(input.path(*folders_), stamp, file.digest);
    // Headers that include each other through `..` would give ever longer spellings of one folder.
    const Place home{input.folder, input.name.substr(0, input.name.find_last_of("/\\") + 1)};
    if (followed_.insert({input.folder, Path(input.name).lexically_normal().generic_string()}).second)
      pending_.emplace_back(home, &*file.mentions);
  }

  // In every folder, since #include_next and the compiler's own rules decide the order.
  void search(const std::string& name, bool tested) {
    if (searched_.emplace(name, tested).second)
      for (const Place& place : search_) look(place, name, tested);
  }

  void follow(const Place& home, const Mentions& mentions) {
    homes_.insert(home);
    append(tested_anywhere_, mentions.tested_anywhere);
    if (mentions.computes) computing_homes_.insert(home);
    for (const std::string& name : mentions.quoted) {
      if (!look(home, name, false)) not_beside_.insert(name);
      search(name, false);
    }
    for (const std::string& name : mentions.angled) search(name, false);
    for (const std::string& name : mentions.tested) {
      look(home, name, true);
      if (!searched_.contains({name, true})) loose_.push_back(name);
      search(name, true);
    }
  }

  void settle() {
    const bool like_cl = invocation_->family == Family::msvc || invocation_->is_for_windows();
    do {
      while (!pending_.empty()) {
        const auto [home, mentions] = pending_.back();
        pending_.pop_back();
        follow(home, *mentions);
      }
      for (const std::string& name : loose_) {
        search(name, true);
        for (const Place& home : computing_homes_) look(home, name, true);
      }
      for (const std::string& name : tested_anywhere_)
        for (const Place& home : homes_) look(home, name, true);
      // cl also looks beside every file on the stack of includes.
      for (const Place& home : like_cl ? homes_ : std::set<Place>())
        for (const std::string& name : not_beside_) look(home, name, false);
    } while (!pending_.empty());
  }

  // For a file that the compiler includes by itself, or whose name a macro pieces together.
  void explain(const Listed& file) {
    std::vector<Place> places = search_;
    places.insert(places.end(), computing_homes_.begin(), computing_homes_.end());
    for (const Place& place : places)
      if (const auto name = name_inside(file.path, path_of(place, "."))) loose_.push_back(*name);
    settle();
    if (!file.mentions)
      throw Uncacheable(fmt::format("it is not clear how the compiler found {}", file.path));
  }

  // Under #pragma once, GCC neither reads nor lists the twin of a header, for as long as it is one.
  void add_twins() {
    for (const Input& input : lookalikes_)
      if (const std::string digest = headers_->of(input.path(*folders_), files_);
          std::ranges::count(in_order_, digest, &Listed::digest) > 0)
        inputs_.push_back({Input::Kind::tool, input.folder, input.name, digest});
  }

  // GCC takes `name.gch` for `name`, and then lists neither.
  void refuse_precompiled_headers() {
    if (invocation_->family != Family::gnu) return;
    const Mentions source = find_mentions(read_file(invocation_->source, gib));
    std::vector<Place> places = search_;
    places.insert(places.end(), {Place{0, ""}, Place{}});
    for (const Strings* names : {&invocation_->forced, &source.quoted, &source.angled})
      for (const std::string& name : *names)
        for (const Place& place : places)
          for (const std::string& compiled : {name + ".gch", name + ".pch"})
            if (look(place, compiled, false) || is_folder(path_of(place, compiled)))
              throw Uncacheable(fmt::format("{} is precompiled", name));
  }

  struct Seen {
    bool exists = false;
    bool recorded = false;
  };

  const Invocation* invocation_;
  const Strings* folders_;
  std::int64_t began_;
  const PathWatch* paths_;
  Digests* headers_;
  FileLookup files_;
  std::map<FileStamp, Listed> listed_;
  std::vector<const Listed*> in_order_;
  std::set<std::pair<std::uint64_t, std::int64_t>> looks_;
  std::vector<Place> search_;
  std::set<Place> homes_;
  std::set<Place> computing_homes_;
  std::set<Place> followed_;
  std::map<Place, bool> is_folder_;
  std::map<Place, Seen> looked_;
  std::set<std::pair<std::string, bool>> searched_;
  std::set<std::string> absent_;
  std::set<std::string> not_beside_;
  Strings tested_anywhere_;
  Strings loose_;  // names that a macro may hand to any #include
  std::vector<std::pair<Place, const Mentions*>> pending_;
  Inputs lookalikes_;  // not listed, but of the size and time of a file that is
  Inputs inputs_;
};

}  // namespace

std::string Input::path(const Strings& folders) const {
  if (folder < 0) return name;
  const std::string& base = folders.at(folder);
  return base == "." ? name : base + "/" + name;
}

Inputs record_inputs(const Invocation& invocation, const Key& key, const Reading& reading, Digests& headers,
                     Digests& tools) {
  Tracer tracer(invocation, key, reading, headers);
  Inputs inputs = tracer.trace();
  // The key has the source as it was before the wait in the queue.
  if (inputs.empty() || inputs.front().digest != key.fields.at("the source"))
    throw Uncacheable("the source changed, or the compiler did not list it");
  for (const std::string& tool : reading.probe.tools) {
    if (changed_since(tool, stamp_of(tool).value_or(FileStamp()), reading.began))
      throw Uncacheable(fmt::format("{} changed during the compile", tool));
    inputs.push_back(tracer.installed(Input::Kind::tool, tool));
    inputs.back().digest = tools.of(tool);
  }
  // An entry that does not fit is mostly told by the project's own files, so those come first.
  std::ranges::stable_sort(inputs, {}, [](const Input& input) { return input.folder != 0; });
  return inputs;
}

std::string moved_folder(const Inputs& inputs, const Strings& before, const Strings& now) {
  for (const Input& input : inputs)
    if (input.kind == Input::Kind::header && input.folder >= 0 &&
        input.folder < std::min(std::ssize(before), std::ssize(now)) &&
        before[input.folder] != now[input.folder])
      return before[input.folder];
  return {};
}

std::string find_change(const Inputs& inputs, const Strings& folders, Digests& headers, Digests& tools) {
  FileLookup files;
  for (const Input& input : inputs) {
    if (input.folder >= std::ssize(folders)) return "the entry is damaged";
    const std::string path = input.path(folders);
    switch (input.kind) {
      case Input::Kind::no_folder:
        if (files.has_folder(path)) return fmt::format("the folder {} is new", path);
        break;
      case Input::Kind::no_file:
        if (files.stamp(path)) return path + " is new";
        break;
      case Input::Kind::present:
        if (!files.stamp(path)) return path + " is gone";
        break;
      default:
        if (const std::string digest = (input.kind == Input::Kind::tool ? tools : headers).of(path, files);
            digest != input.digest)
          return path + (digest.empty() ? " is gone" : " changed");
    }
  }
  return {};
}

}  // namespace gpuwheel::compile
