#include "verify/target.h"

#include <algorithm>

#include "base/error.h"
#include "binary/binary.h"
#include "inspect/loader_rules.h"
#include "inspect/needs.h"
#include "io/text_file.h"
#include "platform/variables.h"
#include "wheel/name.h"

namespace gpuwheel::verify {
namespace {

bool is_library_name(const std::string& name) {
  return lower(name).ends_with(".dll") || name.ends_with(".so") || contains(name, ".so.");
}

// A file that is no binary, such as a linker script, has an unread linkage.
binary::Linkage linkage_of(ByteSource& source) {
  const auto format = binary::recognise(source, "");
  return format ? binary::read_binary(source, *format, binary::Depth::linkage).linkage : binary::Linkage{};
}

struct SiteFolder {
  Path path;
  std::optional<PythonVersion> python;  // as far as the environment's layout shows
};

// Where an environment of either system keeps torch.
std::optional<SiteFolder> site_with_torch(const Path& prefix) {
  // conda links `python3.1` to the real folder.
  for (const Path& folder : list_folder(prefix / "lib"))
    if (const std::string name = folder.filename().string();
        name.starts_with("python") && status_of(folder, false).kind == FileStatus::Kind::folder &&
        is_folder(folder / "site-packages" / "torch"))
      return SiteFolder{folder / "site-packages", PythonVersion::parse(name)};
  SiteFolder site{prefix / "Lib" / "site-packages"};
  if (!is_folder(site.path / "torch")) return std::nullopt;
  for (const Path& file : list_folder(prefix))
    if (glob_match("python3??*.dll", lower(file.filename().string())))
      site.python = PythonVersion::parse(file.stem().string());
  return site;
}

std::vector<Path> system_folders() {
  std::vector<Path> folders;
  for (const std::string& folder :
       split(inspect::loader_rules()[to_string(host_os())]["folders"].text(), " "))
    folders.emplace_back(folder);
  return folders;
}

Error unusable_target(const Path& where, const std::string& cause) {
  return Error::usage(
      fmt::format("cannot check against `{}`", where), cause,
      "name a Python environment with torch in it, a folder that holds torch/, or a torch wheel");
}

}  // namespace

std::optional<binary::Linkage> read_system_library(const std::string& name) {
  for (const Path& folder : system_folders()) {
    if (contains(name, "/") || !is_file(folder / name)) continue;
    FileSource source(folder / name);
    return linkage_of(source);
  }
  return std::nullopt;
}

Target::Target(const Path& where) {
  if (where.extension() == ".whl") {
    try {
      open_wheel(where);
    } catch (const Error& error) {
      throw unusable_target(where, error.message());
    }
  } else if (is_folder(where / "torch" / "lib")) {
    open_folder(where / "torch");
  } else if (is_file(where / "version.py")) {
    open_folder(where);
  } else if (const auto site = site_with_torch(where)) {
    prefix_ = where;
    python_ = site->python;
    open_folder(site->path / "torch");
  } else if (status_of(where).kind == FileStatus::Kind::missing &&
             !find_program(where.string(), Variables::inherited())) {
    throw unusable_target(where, "there is no such file or folder");
  } else {
    // An interpreter, or an environment whose torch lies elsewhere on its import path.
    const environment::Python python = environment::probe_python(where);
    if (!python.torch) throw unusable_target(where, "it has no torch");
    prefix_ = python.prefix;
    python_ = python.version;
    open_folder(python.torch->folder);
  }
  if (torch_libraries().empty()) throw unusable_target(where, "its torch/lib holds no libraries");
}

void Target::open_wheel(const Path& wheel) {
  zip_ = std::make_unique<ZipReader>(wheel);
  zip_->check_expansion();
  if (const ZipEntry* version = zip_->find("torch/version.py"))
    torch_ = environment::parse_torch_version(decode_text(zip_->read(*version, mib))).value_or(torch_);
  if (const auto name = wheel::WheelName::parse(wheel.filename().string()))
    python_ = PythonVersion::parse(name->abi);
  const auto is_dll = [](const ZipEntry& entry) {
    return entry.name.starts_with("torch/lib/") && entry.name.ends_with(".dll");
  };
  os_ = std::ranges::any_of(zip_->entries(), is_dll) ? Os::windows : Os::linux;
  for (const ZipEntry& entry : zip_->entries())
    if (entry.name.starts_with("torch/lib/") || entry.name.starts_with("torch.libs/"))
      add(Place::torch, entry.name);
}

void Target::open_folder(const Path& torch_folder) {
  torch_ = environment::read_torch(torch_folder).value_or(torch_);
  const auto is_dll = [](const Path& file) { return file.extension() == ".dll"; };
  os_ = std::ranges::any_of(list_folder(torch_folder / "lib"), is_dll) ? Os::windows : Os::linux;
  add_folder(Place::torch, torch_folder / "lib");
  if (!prefix_.empty())
    for (const Path& folder : os_ == Os::linux
                                  ? std::vector{prefix_ / "lib"}
                                  : std::vector{prefix_, prefix_ / "Library" / "bin", prefix_ / "bin"})
      add_folder(Place::prefix, folder);
  // This machine's own libraries count only for an environment that is used on it.
  if (is_environment() && os_ == host_os())
    for (const Path& folder : system_folders()) add_folder(Place::system, folder);
  const Path site = std::filesystem::absolute(torch_folder / "..").lexically_normal();
  add_packages(site / "nvidia", "nvidia", 3);
  add_packages(site, "", 2);
}

void Target::add(Place place, const Path& path, const std::string& folder) {
  const std::string name = path.filename().string();
  if (is_library_name(name)) libraries_.try_emplace(key(name), Library{place, path, folder});
}

void Target::add_folder(Place place, const Path& folder, const std::string& below_site) {
  for (const Path& file : list_folder(folder)) add(place, file, below_site);
}

void Target::add_packages(const Path& folder, const std::string& below_site, int depth) {
  for (const Path& path : list_folder(folder)) {
    const std::string name = path.filename().string();
    add(Place::package, path, below_site);
    const bool may_hold_libraries = !below_site.empty()
                                        ? below_site.starts_with("nvidia") || name == "lib" || name == "bin"
                                        : !name.ends_with("-info");
    if (depth > 0 && may_hold_libraries && name != "include" && is_folder(path))
      add_packages(path, below_site.empty() ? name : fmt::format("{}/{}", below_site, name), depth - 1);
  }
}

binary::Linkage Target::read_linkage(const Path& path) {
  try {
    if (!zip_) {
      FileSource source(path);
      return linkage_of(source);
    }
    const ZipEntry* entry = zip_->find(path.generic_string());
    if (entry == nullptr) return {};
    ZipMember member(*zip_, *entry);
    return linkage_of(member);
  } catch (const Error& error) {
    throw unusable_target(printable(path.string()), error.message());
  }
}

const Target::Library* Target::find(const std::string& name) {
  const auto found = libraries_.find(key(name));
  if (found == libraries_.end()) return nullptr;
  Library& library = found->second;
  // A link that leads nowhere.
  if (!zip_ && !is_file(library.path)) return nullptr;
  if (!library.linkage) library.linkage = read_linkage(library.path);
  return &library;
}

Strings Target::torch_libraries() const {
  Strings names;
  for (const auto& [name, library] : libraries_)
    if (library.place == Place::torch) names.push_back(name);
  return names;
}

bool Target::torch_needs(const std::string& name) {
  if (!torch_needs_) {
    torch_needs_.emplace();
    // cuSPARSE loads nvJitLink, and a wheel of torch does not hold cuSPARSE to show that.
    if (const Backend& backend = torch_.backend; backend.is_cuda() && backend.version.major() >= 12)
      torch_needs_->insert(fmt::format("libnvJitLink.so.{}", backend.version.major()));
    Strings pending = torch_libraries();
    for (std::size_t next = 0; next < pending.size(); ++next)
      if (const Library* library = find(pending[next]))
        for (const std::string& needed : library->linkage->needed)
          if (torch_needs_->insert(key(needed)).second) pending.push_back(needed);
  }
  return torch_needs_->contains(key(name));
}

Backend::Kind Target::backend_kind() const {
  const auto has = [&](std::string_view stem) {
    return libraries_.contains(fmt::format("lib{}.so", stem)) ||
           libraries_.contains(fmt::format("{}.dll", stem));
  };
  if (has("c10_hip") || has("torch_hip")) return Backend::Kind::rocm;
  return has("c10_cuda") || has("torch_cuda") ? Backend::Kind::cuda : torch_.backend.kind;
}

std::optional<std::string> Target::machine() {
  const Library* c10 = find(os_ == Os::windows ? "c10.dll" : "libc10.so");
  if (c10 == nullptr || !includes({"x86_64", "aarch64"}, c10->linkage->machine)) return std::nullopt;
  return c10->linkage->machine;
}

std::optional<bool> Target::cxx11abi() {
  for (const char* name : {"libc10.so", "libtorch_cpu.so"})
    if (const Library* library = find(name))
      for (const std::string& symbol : library->linkage->exports)
        if (const auto abi = inspect::string_abi_of(symbol); abi && inspect::is_torch_symbol(symbol))
          return abi;
  return std::nullopt;
}

std::string Target::torch_name() const {
  return torch_.full_version.empty() ? "this torch" : "torch " + printable(torch_.full_version);
}

}  // namespace gpuwheel::verify
