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
std::pair<std::uint64_t, std::int64_t> size_and_second(const FileStamp& stamp) {
  return {stamp.size, stamp.modified / 1'000'000'000};
}

// Under #pragma once a compiler reads only one of several equal headers, if it takes them for one file. Clang
// does so when they are links to one file, and GCC when they were written in the same second.
class TwinLabels {
 public:
  // Names the first of the headers so far that each of those rules would equate with this one.
  std::string next(const FileStamp& stamp) {
    const std::size_t number = count_++;
    return fmt::format("{}.{}", by_file_.try_emplace({stamp.device, stamp.node}, number).first->second,
                       by_time_.try_emplace(size_and_second(stamp), number).first->second);
  }

 private:
  std::size_t count_ = 0;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> by_file_;
  std::map<std::pair<std::uint64_t, std::int64_t>, std::size_t> by_time_;
};

std::string digest_of_listing(const Path& folder) {
  Strings names;
  for (const Path& entry : list_folder(folder)) names.push_back(entry.filename().string());
  return engine::digest_of_list(names);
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
    paths_->check_folders(began_);
    for (const std::string& file : reading.files) {
      const std::optional<FileStamp> stamp = files_.stamp(file);
      if (!stamp) throw Uncacheable(fmt::format("the compiler read {}, which is not there", file));
      listed_[*stamp].path = file;
      in_order_.push_back(&listed_[*stamp]);
      sizes_and_seconds_.insert(size_and_second(*stamp));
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
    record_place({0, ""}, Path(invocation_->source).filename().string(), false);
    for (const std::string& name : invocation_->forced) {
      record_place({}, name, false);
      record_place({0, ""}, name, false);
      search(name, false);
    }
    for (const std::string& definition : invocation_->definitions) {
      find_header_names(definition, macro_names_);
      std::string as_directive = definition;
      if (const std::size_t sign = definition.find('='); sign != std::string::npos) as_directive[sign] = ' ';
      directives_.definitions.push_back(std::move(as_directive));
      if (const std::string word = find_mentions(definition).why_uncacheable; !word.empty())
        throw Uncacheable("a macro on the command line uses " + word);
    }
    follow_all();
    for (const Listed* file : in_order_)
      if (!file->mentions) retrace_unmentioned(*file);
    add_headers_tested_by_macros();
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
  bool record_place(Place place, const std::string& name, bool tested) {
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
      if (stamp && files_.kind(input.path(*folders_)) == FileStatus::Kind::link)
        PathWatch::check_link(input.path(*folders_), began_);
      const auto file = stamp ? listed_.find(*stamp) : listed_.end();
      seen = {stamp.has_value(), !stamp || file != listed_.end()};
      if (file != listed_.end()) reach(input, file->first, file->second);
      if (!seen.recorded && sizes_and_seconds_.contains(size_and_second(*stamp)))
        lookalikes_.push_back(input);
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
      append(directives_.definitions, std::exchange(file.mentions->directives.definitions, {}));
      append(directives_.conditions, std::exchange(file.mentions->directives.conditions, {}));
      if (file.mentions->is_read_once) read_once_.insert(file.digest);
      if (!file.mentions->why_uncacheable.empty())
        throw Uncacheable(fmt::format("{} uses {}", file.path, file.mentions->why_uncacheable));
    }
    input.kind = Input::Kind::header;
    input.digest = file.digest;
    headers_->remember(input.path(*folders_), stamp, file.digest);
    // Headers that include each other through `..` would give ever longer spellings of one folder.
    const Place beside{input.folder, input.name.substr(0, input.name.find_last_of("/\\") + 1)};
    if (followed_.insert({input.folder, Path(input.name).lexically_normal().generic_string()}).second)
      pending_.emplace_back(beside, &*file.mentions);
  }

  // In every folder, since #include_next and the compiler's own rules decide the order.
  void search(const std::string& name, bool tested) {
    if (searched_.emplace(name, tested).second)
      for (const Place& place : search_) record_place(place, name, tested);
  }

  void follow(const Place& beside, const Mentions& mentions) {
    including_folders_.insert(beside);
    if (mentions.computes) computing_folders_.insert(beside);
    for (const std::string& name : mentions.quoted) {
      if (!record_place(beside, name, false)) not_beside_.insert(name);
      search(name, false);
    }
    for (const std::string& name : mentions.angled) search(name, false);
    for (const std::string& name : mentions.tested) {
      record_place(beside, name, true);
      if (!searched_.contains({name, true})) macro_names_.push_back(name);
      search(name, true);
    }
  }

  void follow_all() {
    const bool like_cl = invocation_->family == Family::msvc || invocation_->is_for_windows();
    do {
      while (!pending_.empty()) {
        const auto [beside, mentions] = pending_.back();
        pending_.pop_back();
        follow(beside, *mentions);
      }
      for (const std::string& name : macro_names_) {
        search(name, true);
        for (const Place& beside : computing_folders_) record_place(beside, name, true);
      }
      // cl also looks beside every file on the stack of includes.
      for (const Place& beside : like_cl ? including_folders_ : std::set<Place>())
        for (const std::string& name : not_beside_) record_place(beside, name, false);
    } while (!pending_.empty());
  }

  // For a file that the compiler includes by itself, or whose name a macro pieces together.
  void retrace_unmentioned(const Listed& file) {
    std::vector<Place> places = search_;
    places.insert(places.end(), computing_folders_.begin(), computing_folders_.end());
    for (const Place& place : places)
      if (const auto name = name_inside(file.path, path_of(place, "."))) macro_names_.push_back(*name);
    follow_all();
    if (!file.mentions)
      throw Uncacheable(fmt::format("it is not clear how the compiler found {}", file.path));
  }

  void add_headers_tested_by_macros() {
    const TestedHeaders tested = find_headers_tested_by_macros(directives_);
    for (const std::string& name : tested.angled) search(name, true);
    for (const std::string& name : tested.quoted) {
      search(name, true);
      for (const Place& beside : including_folders_) record_place(beside, name, true);
    }
    follow_all();
  }

  void add_twins() {
    // GCC neither reads nor lists a header that it takes for one that it has read.
    for (const Input& input : lookalikes_)
      if (const std::string digest = headers_->of(input.path(*folders_), files_); read_once_.contains(digest))
        inputs_.push_back({Input::Kind::file, input.folder, input.name, digest});
    std::map<std::string, Inputs> by_content;
    for (const Input& input : inputs_)
      if (read_once_.contains(input.digest)) by_content[input.digest].push_back(input);
    TwinLabels labels;
    for (const auto& [digest, equal] : by_content) {
      if (equal.size() < 2) continue;
      for (const Input& input : equal)
        inputs_.push_back({Input::Kind::twin, input.folder, input.name,
                           labels.next(files_.stamp(input.path(*folders_)).value_or(FileStamp()))});
    }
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
            if (record_place(place, compiled, false) || is_folder(path_of(place, compiled)))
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
  std::set<std::pair<std::uint64_t, std::int64_t>> sizes_and_seconds_;
  std::vector<Place> search_;
  std::set<Place> including_folders_;  // of the files that were read
  std::set<Place> computing_folders_;  // of those that include a name which a macro gives
  std::set<std::string> read_once_;    // the digests of the headers with #pragma once
  std::set<Place> followed_;
  std::map<Place, bool> is_folder_;
  std::map<Place, Seen> looked_;
  std::set<std::pair<std::string, bool>> searched_;
  std::set<std::string> absent_;
  std::set<std::string> not_beside_;
  Directives directives_;
  Strings macro_names_;  // names that a macro may hand to any #include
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
                     Programs& programs) {
  Tracer tracer(invocation, key, reading, headers);
  Inputs inputs = tracer.trace();
  // The key has the source as it was before the wait for memory.
  if (inputs.empty() || inputs.front().digest != key.action.fields.at(std::string(source_field)))
    throw Uncacheable("the source changed, or the compiler did not list it");
  const auto add = [&](Input::Kind kind, const std::string& path, std::string digest, const Strings& files) {
    for (const std::string& file : files)
      if (changed_since(file, stamp_of(file).value_or(FileStamp()), reading.began))
        throw Uncacheable(fmt::format("{} changed during the compile", file));
    inputs.push_back(tracer.installed(kind, path));
    inputs.back().digest = std::move(digest);
  };
  const Probe& probe = reading.probe;
  for (const std::string& path : probe.programs) {
    std::string digest = programs.digest_of(path);
    add(Input::Kind::program, path, std::move(digest), programs.files_of(path));
  }
  for (const std::string& path : probe.files)
    add(Input::Kind::file, path, programs.plain_files().of(path), {path});
  for (const std::string& path : probe.absent) add(Input::Kind::nothing, path, "", {});
  for (const std::string& path : probe.listed) add(Input::Kind::listing, path, digest_of_listing(path), {});
  // An entry that does not fit is mostly told by the project's own files, so those come first. The twins'
  // labels depend on their order.
  std::ranges::stable_sort(
      inputs, {}, [](const Input& input) { return input.folder != 0 || input.kind == Input::Kind::twin; });
  return inputs;
}

std::optional<Change> find_change(const Inputs& inputs, const Strings& folders, Digests& headers,
                                  Programs& programs) {
  FileLookup files;
  TwinLabels labels;
  const auto compare = [](const std::string& now, const std::string& before) -> std::string_view {
    if (now == before) return "";
    return now.empty() ? "is gone" : "changed";
  };
  const auto what_happened = [&](const Input& input, const std::string& path) -> std::string_view {
    switch (input.kind) {
      case Input::Kind::header:
        return compare(headers.of(path, files), input.digest);
      case Input::Kind::file:
        return compare(programs.plain_files().of(path, files), input.digest);
      case Input::Kind::program:
        return compare(programs.digest_of(path), input.digest);
      case Input::Kind::listing:
        return compare(digest_of_listing(path), input.digest);
      case Input::Kind::twin:
        return labels.next(files.stamp(path).value_or(FileStamp())) == input.digest
                   ? ""
                   : "has gained or lost a twin under #pragma once";
      case Input::Kind::present:
        return files.stamp(path) ? "" : "is gone";
      case Input::Kind::no_file:
        return files.stamp(path) ? "is new" : "";
      case Input::Kind::no_folder:
        return files.has_folder(path) ? "is new" : "";
      case Input::Kind::nothing:
        return status_of(path).kind == FileStatus::Kind::missing ? "" : "is new";
    }
    return "is an input of an unknown kind";
  };
  for (const Input& input : inputs) {
    if (input.folder >= std::ssize(folders)) return Change{-1, "the entry is damaged"};
    const std::string path = input.path(folders);
    if (const std::string_view change = what_happened(input, path); !change.empty())
      return Change{
          input.folder,
          fmt::format("{}{} {}", input.kind == Input::Kind::no_folder ? "the folder " : "", path, change)};
  }
  return std::nullopt;
}

}  // namespace gpuwheel::compile
