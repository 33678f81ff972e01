// What a wheel is checked against: a torch, and the libraries around it. Nothing in it is run.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/os.h"
#include "binary/linkage.h"
#include "environment/python.h"
#include "io/zip_reader.h"
#include "platform/system.h"

namespace gpuwheel::verify {

class Target {
 public:
  enum class Place {
    torch,    // torch/lib
    prefix,   // the environment's own folders, which the loader searches
    package,  // another package, which it does not search
    system,
  };

  struct Library {
    Place place = Place::torch;
    Path path;           // for a torch wheel, in the archive
    std::string folder;  // below site-packages, for Place::package
    std::optional<binary::Linkage> linkage{};
  };

  // A Python environment or its interpreter, a folder that holds `torch/`, or a torch wheel, of either
  // system. Throws a usage error.
  explicit Target(const Path& where);

  Os os() const { return os_; }
  const environment::Torch& torch() const { return torch_; }
  std::string torch_name() const;  // `torch 2.11.0+cu130`
  const std::optional<PythonVersion>& python() const { return python_; }
  bool is_environment() const { return !prefix_.empty(); }

  // With its linkage read; null when there is none of that name. Names ignore case on Windows.
  const Library* find(const std::string& name);
  // Whether torch's own libraries import the library, so that it is there wherever torch loads.
  bool torch_needs(const std::string& name);
  Strings torch_libraries() const;
  // What its libraries compute on, whatever its version says.
  Backend::Kind backend_kind() const;
  // `x86_64` or `aarch64`; nothing for any other.
  std::optional<std::string> machine();
  std::optional<bool> cxx11abi();

  std::string key(const std::string& name) const { return os_ == Os::windows ? lower(name) : name; }

 private:
  void open_wheel(const Path& wheel);
  void open_folder(const Path& torch_folder);
  void add(Place place, const Path& path, const std::string& folder = {});
  void add_folder(Place place, const Path& folder, const std::string& below_site = {});
  void add_packages(const Path& folder, const std::string& below_site, int depth);
  binary::Linkage read_linkage(const Path& path);

  Os os_ = Os::linux;
  environment::Torch torch_;
  std::optional<PythonVersion> python_;
  Path prefix_;
  std::unique_ptr<ZipReader> zip_;
  std::map<std::string, Library> libraries_;
  std::optional<std::set<std::string>> torch_needs_;
};

// One of this machine's own Linux libraries, such as libc.so.6.
std::optional<binary::Linkage> read_system_library(const std::string& name);

}  // namespace gpuwheel::verify
