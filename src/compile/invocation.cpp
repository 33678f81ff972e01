#include "compile/invocation.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "compile/dependencies.h"
#include "compile/words.h"
#include "io/text_file.h"
#include "platform/files.h"

namespace gpuwheel::compile {
namespace {

constexpr int deepest_response_file = 16;
constexpr std::int64_t most_nvcc_threads = 64;
constexpr std::string_view source_names = "*.c *.cc *.cpp *.cxx *.c++ *.cu *.hip";

// Options that read or write files other than the headers and the object, or that ask the machine.
constexpr std::string_view uncacheable_gnu_options =
    "-E -S -M -MM -MG -MJ* -H -v -### -B* -I- -Wp,* -Wa,-a* -Wa,-I* -Wa,--MD* -Xclang* -Xpreprocessor "
    "-Xassembler -Xarch* -*save-temps* -*coverage* -fprofile* -fauto-profile* -fbranch-probabilities "
    "-gsplit-dwarf* -fplugin* -fpass-plugin* -*specs* -fmodule* -fcxx-modules -include-pch -ivfsoverlay* "
    "-fsyntax-only -ftime-* -fdump-* -fstack-usage -fcallgraph-info* -fsave-optimization-record* "
    "-fopt-info* -fpreprocessed -aux-info --config* -fno-integrated-as -no-integrated-as "
    "-*serialize-diagnostics -wrapper --include* -*=native "
    "*-header";
constexpr std::string_view uncacheable_nvcc_options =
    "-E --preprocess -M -MM --generate-dependencies --generate-nonsystem-dependencies -*keep* "
    "-*save-temps -*ptx -*cubin -*fatbin -*cuda -*ltoir -*optix-ir -dlink --device-link -*lib -*run "
    "-*dryrun -v --verbose -*time --time=* -odir* --output-directory* -*clean* -*fdevice-time-trace* "
    "-*fdevice-syntax-only -*objdir* -objtemp -ldir* --libdevice-directory* native -*=native";
constexpr std::string_view uncacheable_msvc_options =
    "-E -EP -P -Zs -Zi -ZI -Yc* -Yu* -Fa* -FA* -Fr* -FR* -Fx -FU* -Tc* -Tp* -analyze* -doc* -clr* -ZW* "
    "-ifc* -interface -reference* -headerUnit* -exportHeader -sourceDependencies* -scanDependencies* "
    "-experimental:log* -external:env* -B1* -B2* -Bx* -Xclang* -clang:* -fprofile* -*=native";
// The patterns above match these too.
constexpr std::string_view cacheable_lookalikes = "-Wp,-D* -Wp,-U* -fno-*coverage* -W*-header";
constexpr std::string_view path_embedders = "-lineinfo --generate-line-info -f*-prefix-map=*";
constexpr std::string_view type_embedders =
    "-g* -G --debug --device-debug -dc --device-c -dlto --dlink-time-opt *lto_* -fgpu-rdc -fcuda-rdc -flto* "
    "-fsanitize* -Z7 -GL";

class FlagReader {
 public:
  FlagReader(Invocation& result, Family syntax, Strings words, bool top)
      : result_(&result), syntax_(syntax), words_(std::move(words)), top_(top) {}

  void read_all(int depth) {
    depth_ = depth;
    while (at_ < words_.size()) {
      const std::size_t first = at_;
      word_ = words_[at_++];
      // cl takes both, but an absolute path is no option.
      if (syntax_ == Family::msvc && word_.starts_with('/') && !is_file(word_)) word_[0] = '-';
      const Role role = read_one();
      if (role != Role::other && !top_)
        refuse("a response file or a variable holds an option for depfiles or threads");
      for (std::size_t i = first; top_ && i < at_; ++i) {
        if (role != Role::threads) result_->argv.push_back(words_[i]);
        if (role == Role::other) result_->plain.push_back(words_[i]);
      }
    }
  }

 private:
  enum class Role { other, depfile, threads };

  void refuse(const std::string& reason) {
    if (result_->why_uncacheable.empty()) result_->why_uncacheable = reason;
  }

  // Whether the word is one of the space-separated `names`; then `value_` is its value. One that ends in
  // `*` may have its value joined on.
  bool option(std::string_view names) {
    for (const std::string& name : split(names, " ")) {
      std::string_view stem = name;
      const bool joins = consume_suffix(stem, "*");
      std::string_view rest = word_;
      if (!consume(rest, stem)) continue;
      if (rest.empty() && at_ < words_.size())
        value_ = words_[at_++];
      else if (((syntax_ == Family::nvcc || !joins) && consume(rest, "=")) || (joins && !rest.empty()))
        value_ = rest;
      else
        continue;
      name_ = stem;
      return true;
    }
    return false;
  }

  Strings values() const { return syntax_ == Family::nvcc ? split(value_, ",") : Strings{value_}; }

  void read_nested(Family syntax, const Strings& words) {
    if (depth_ > deepest_response_file)
      refuse("its response files nest too deeply");
    else
      FlagReader(*result_, syntax, words, false).read_all(depth_ + 1);
  }

  void read_response_file(const std::string& path) {
    if (!is_file(path)) {
      refuse(fmt::format("the response file {} is missing", path));
      return;
    }
    const std::string text = read_text(path);
    // The words serve to find the files. Where compilers might split otherwise, the text decides.
    if (syntax_ != Family::msvc && !result_->is_for_windows() &&
        text.find_first_of("\\'") != std::string::npos)
      result_->flags.push_back(text);
    read_nested(syntax_, split_words(text, syntax_ == Family::msvc ? Os::windows : result_->os()));
  }

  void add_folder(const std::string& kind, const std::string& folder) {
    Strings& folders = result_->folders;
    const auto index = std::find(folders.begin() + 1, folders.end(), folder) - folders.begin();
    if (index == std::ssize(folders)) folders.push_back(folder);
    // GCC drops a -I that names one of its own folders, which changes the order of the search.
    const bool fixed = matches_any(folder, "/usr/include* /usr/local/include* /usr/lib/gcc/* =* $*") &&
                       !contains(folder, "python");
    result_->flags.push_back(fmt::format("{} ${}{}", kind, index, fixed ? folder : ""));
  }

  bool read_depfile_option() {
    Depfile& depfile = result_->depfile;
    if (matches_any(
            word_,
            "-MD -MMD --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile")) {
      if (depfile.path.empty()) depfile.path = "*";
    } else if (matches_any(word_, "-MP --generate-dependency-targets")) {
      depfile.phony = true;
    } else if (option("-MF* --dependency-output")) {
      depfile.path = value_;
    } else if (option("-MT* -MQ* --dependency-target-name")) {
      const bool escaped = name_ == "-MQ" || syntax_ == Family::nvcc;
      depfile.targets.push_back(escaped ? escape_for_make(value_) : value_);
    } else {
      return false;
    }
    return true;
  }

  bool read_threads() {
    const bool joined = word_.starts_with("-t") && all_digits(word_.substr(2));
    if (syntax_ != Family::nvcc || !option(joined ? "-t*" : "-t --threads")) return false;
    const std::int64_t count = parse_integer(value_).value_or(1);
    result_->threads =
        count < 1 ? processor_count() : static_cast<unsigned>(std::min(count, most_nvcc_threads));
    return true;
  }

  bool read_nvcc_option() {
    if (option("-optf --options-file")) {
      for (const std::string& path : values()) read_response_file(path);
    } else if (option("-ccbin --compiler-bindir")) {
      result_->host_compiler = value_;
    } else if (option("-Xcompiler --compiler-options")) {
      const Os os = result_->os();
      // It passes through a shell, so what it says beyond plain words must stay in the key as it is.
      result_->flags.push_back("-Xcompiler " +
                               (value_.find_first_of("\\'\"") == std::string::npos ? "" : value_));
      if (value_.find_first_of("$`*") != std::string::npos) refuse("a shell would expand " + value_);
      const bool whole = contains(value_, "\\,") || contains(value_, "\"");
      read_nested(os == Os::windows ? Family::msvc : Family::gnu,
                  split_words(whole ? value_ : replace_all(value_, ",", " "), os));
      result_->flags.emplace_back("end of -Xcompiler");
    } else if (option("-rdc --relocatable-device-code")) {
      if (value_ != "false") result_->embeds_paths = result_->embeds_types = true;
      result_->flags.push_back("-rdc=" + value_);
    } else if (option("-Xptxas --ptxas-options -Xcudafe -Xfatbin -Xcicc -Xnvlink -Xlinker")) {
      result_->flags.push_back(name_ + "=" + value_);
      for (const std::string& part : split(value_, ", ")) examine(part);
    } else {
      return false;
    }
    return true;
  }

  bool read_common_option() {
    const bool msvc = syntax_ == Family::msvc;
    if (option(msvc ? "-I* -external:I* -imsvc*"
                    : "-I* -isystem* -iquote* -idirafter* --include-path --system-include")) {
      for (const std::string& folder : values()) add_folder(name_, folder);
    } else if (option(msvc ? "-FI*" : "-include --pre-include -imacros")) {
      for (const std::string& name : values()) result_->forced.push_back(name);
      result_->flags.push_back(name_ + " " + value_);
    } else if (option("-D* --define-macro")) {
      result_->definitions.push_back(value_);
      result_->flags.push_back("-D" + value_);
    } else if (option(msvc ? "-Fo:* -Fo* -o" : "-o --output-file") ||
               (!msvc && syntax_ != Family::nvcc && option("-o*"))) {
      result_->object = value_;
    } else if (option("-x")) {
      if (result_->family == Family::gnu && matches_any(value_, "hip cuda")) result_->family = Family::hip;
      if (!matches_any(value_, "c c++ cu cuda hip")) refuse("its language is " + value_);
      result_->flags.push_back("-x " + value_);
    } else {
      return false;
    }
    return true;
  }

  void examine(const std::string& word) {
    if (matches_any(word, path_embedders)) result_->embeds_paths = true;
    const bool undone = result_->family != Family::nvcc && word.starts_with("-g") &&
                        includes({words_.begin() + static_cast<std::ptrdiff_t>(at_), words_.end()}, "-g0");
    if ((matches_any(word, type_embedders) && !matches_any(word, "-gencode* -g0") && !undone) ||
        matches_any(word, "-gencode*lto_*"))
      result_->embeds_paths = result_->embeds_types = true;
    for (const std::string& part : split(word, "=,@"))
      if (!part.starts_with('-') && is_file(part)) refuse(fmt::format("an argument names the file {}", part));
  }

  void read_unknown() {
    std::string_view uncacheable = uncacheable_gnu_options;
    if (syntax_ == Family::nvcc) uncacheable = uncacheable_nvcc_options;
    if (syntax_ == Family::msvc) uncacheable = uncacheable_msvc_options;
    if (matches_any(word_, uncacheable) && !matches_any(word_, cacheable_lookalikes))
      refuse("of the option " + word_);
    if (matches_any(word_, "-c --compile -dc --device-c -dw --device-w")) result_->compiles = true;
    examine(word_);
    result_->flags.push_back(word_);
  }

  Role read_one() {
    const bool msvc = syntax_ == Family::msvc;
    if (!msvc && read_depfile_option()) return Role::depfile;
    if (read_threads()) return top_ ? Role::threads : Role::other;
    if (word_.starts_with('@')) {
      read_response_file(word_.substr(1));
    } else if (msvc && word_ == "-showIncludes") {
      result_->shows_includes = true;
    } else if (!word_.starts_with('-') && matches_any(lower(word_), source_names)) {
      if (!result_->source.empty()) refuse("it has several sources");
      result_->source = word_;
      result_->flags.push_back("$0/" + Path(word_).filename().string());
    } else if (msvc && matches_any(word_, "-Tp?* -Tc?*") && result_->source.empty()) {
      result_->source = word_.substr(3);
      result_->flags.push_back(word_.substr(0, 3) + "$0/" + Path(result_->source).filename().string());
    } else if ((syntax_ != Family::nvcc || !read_nvcc_option()) && !read_common_option() &&
               (!msvc || !word_.starts_with("-Fd"))) {
      read_unknown();
    }
    return Role::other;
  }

  Invocation* result_;
  Family syntax_;
  Strings words_;
  bool top_;
  int depth_ = 0;
  std::size_t at_ = 0;
  std::string word_;
  std::string name_;
  std::string value_;
};

// nvcc would put its own --threads after the launcher's.
void drop_threads(Variables& variables, const char* name) {
  const std::string text = variables.get(name);
  if (text.find_first_of("\"'\\") != std::string::npos) return;
  const Strings words = split(text, " \t");
  Strings kept;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (matches_any(words[i], "-t --threads"))
      ++i;
    else if (!matches_any(words[i], "-t=* --threads=* -t? -t1? -t2? -t3?"))
      kept.push_back(words[i]);
  }
  if (kept.size() < words.size()) variables.set(name, join(kept, " "));
}

// nvcc keeps at most one thread busy for each architecture, and a peak is remembered per thread.
unsigned useful_threads(const Invocation& result) {
  std::set<std::string_view> archs;
  const Strings words = split(join(result.flags, " "), " =,[]\"");
  for (std::string_view word : words) {
    if (word == "all" || word == "all-major") return result.threads;
    if (consume(word, "sm_") || consume(word, "compute_")) archs.insert(word);
  }
  return std::clamp(static_cast<unsigned>(archs.size()), 1U, result.threads);
}

void read_variable(Invocation& result, const char* name) {
  FlagReader(result, result.family, split_words(result.variables.get(name), result.os()), false).read_all(0);
}

// nvcc runs cl for every pass of the preprocessor, and for the host code.
void read_variable_of_cl(Invocation& result, const char* name) {
  result.flags.emplace_back(name);
  FlagReader(result, Family::msvc, split_words(result.variables.get(name), Os::windows), false).read_all(0);
}

void read_folder_variables(Invocation& result) {
  const bool windows = result.is_for_windows();
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE", "EXTERNAL_INCLUDE"}) {
    const std::string list = result.variables.get(name);
    if (list.empty() || (!windows && std::string_view(name).ends_with("INCLUDE"))) continue;
    result.flags.emplace_back(name);
    Strings words;
    // GCC reads an empty item as the working folder.
    const std::string items =
        windows ? list : replace_all(replace_all(":" + list + ":", "::", ":.:"), "::", ":.:");
    for (const std::string& folder : split(items, windows ? ";" : ":"))
      words.insert(words.end(), {"-I", folder});
    FlagReader(result, Family::gnu, words, false).read_all(0);
  }
}

// GCC searches a folder only at one of the places where it is named, however it is spelled.
void note_equal_folders(Invocation& result) {
  std::map<Path, std::size_t> first;
  for (std::size_t i = 1; i < result.folders.size(); ++i) {
    std::error_code missing;
    const Path real = std::filesystem::canonical(result.folders[i], missing);
    if (!missing && !first.emplace(real, i).second)
      result.flags.push_back(fmt::format("${} is ${}", i, first[real]));
  }
}

void name_outputs(Invocation& result) {
  const bool coff =
      result.family == Family::msvc || (result.family == Family::nvcc && result.is_for_windows());
  if (result.object.empty() || result.object.ends_with('/') || result.object.ends_with('\\'))
    result.object += Path(result.source).stem().string() + (coff ? ".obj" : ".o");
  if (coff && !Path(result.object).has_extension())
    result.why_uncacheable = "its object's name has no extension";
  if (result.object == "-" || status_of(result.object).kind == FileStatus::Kind::other ||
      result.depfile.path == "-")
    result.why_uncacheable = "it writes to a device";
  if (result.depfile.path == "*") result.depfile.path = Path(result.object).replace_extension(".d").string();
  if (result.depfile.targets.empty()) result.depfile.targets = {escape_for_make(result.object)};
}

}  // namespace

Family family_of(const Path& compiler) {
  const std::string file = lower(compiler.filename().string());
  std::string_view name = file;
  if (!consume_suffix(name, ".exe")) consume_suffix(name, ".bat");
  if (matches_any(name, "nvcc nvcc-*")) return Family::nvcc;
  if (matches_any(name, "hipcc hipcc.*")) return Family::hip;
  if (matches_any(name, "cl clang-cl clang-cl-*")) return Family::msvc;
  return matches_any(name, "cc c++ *-cc *-c++ *gcc *gcc-* *g++ *g++-* *clang *clang-1* *clang-2*")
             ? Family::gnu
             : Family::other;
}

Invocation read_invocation(const Strings& argv, const Variables& variables) {
  Invocation result{.family = family_of(argv.front()),
                    .argv = {argv.front()},
                    .plain = {argv.front()},
                    .variables = variables,
                    .folders = {""}};
  const Family family = result.family;
  const bool nvcc = family == Family::nvcc;
  if (nvcc) {
    result.host_compiler = variables.get("NVCC_CCBIN");
    for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) drop_threads(result.variables, name);
  }
  if (nvcc || family == Family::msvc) read_variable(result, nvcc ? "NVCC_PREPEND_FLAGS" : "CL");
  FlagReader(result, family, {argv.begin() + 1, argv.end()}, true).read_all(0);
  if (nvcc || family == Family::msvc) read_variable(result, nvcc ? "NVCC_APPEND_FLAGS" : "_CL_");
  if (nvcc && result.is_for_windows())
    for (const char* name : {"CL", "_CL_"}) read_variable_of_cl(result, name);
  if (family == Family::hip) read_variable(result, "HIPCC_COMPILE_FLAGS_APPEND");
  if (result.threads > 1) result.threads = useful_threads(result);
  read_folder_variables(result);
  note_equal_folders(result);

  if (family == Family::gnu && matches_any(lower(result.source), "*.cu *.hip")) result.family = Family::hip;
  const Path folder = Path(result.source).parent_path();
  result.folders[0] = folder.empty() ? "." : folder.string();
  name_outputs(result);
  if (!result.compiles || result.source.empty())
    result.why_uncacheable = "it does not compile one C, C++ or GPU source";
  if (family == Family::other) result.why_uncacheable = "its compiler is unknown";
  return result;
}

}  // namespace gpuwheel::compile
