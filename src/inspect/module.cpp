#include "inspect/module.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "io/archive.h"
#include "io/staged.h"
#include "io/zip_reader.h"

namespace gpuwheel::inspect {
namespace {

// Real binaries have a few dozen units and device codes. Coverage compares them pair by pair.
constexpr std::size_t most_units = 1000;
constexpr std::size_t most_codes = 1000;

// PTX 7.8 came with CUDA 11.8 and 9.0 with 13.0. CUDA 12.5 and 12.6 share 8.5, and there is no 12.7.
Version toolkit_of_ptx(int version) {
  const int minor = version % 10;
  return {version / 10 + 4, version / 10 == 8 && minor >= 7 ? minor + 1 : minor};
}

void add_gaps(Module& module, const binary::Fatbin& fatbin) {
  for (const binary::KernelGap& gap : fatbin.gaps) {
    binary::KernelGap& total = module.gaps[gap.code];
    total.silent |= gap.silent;
    total.count += gap.count;
    for (const std::string& name : gap.names)
      if (total.names.size() < 3 && !includes(total.names, name)) total.names.push_back(name);
  }
}

void add_unit(Module& module, const binary::Fatbin& fatbin) {
  Unit unit{.codes = fatbin.codes(), .singled_out = fatbin.lone_image || fatbin.kernels_name_arch};
  std::erase_if(unit.codes, [](const DeviceCode& code) { return code.kind == DeviceCode::Kind::lto; });
  if (unit.codes.empty()) return;
  auto same = std::ranges::find_if(module.units, [&](const Unit& other) {
    return other.codes == unit.codes && other.singled_out == unit.singled_out;
  });
  if (same == module.units.end()) same = module.units.insert(same, std::move(unit));
  ++same->fatbins;
  if (same->kernel.empty()) same->kernel = fatbin.first_kernel;
}

void add_fatbin(Module& module, const binary::Fatbin& fatbin) {
  for (const binary::Image& image : fatbin.images) {
    Tally& tally = module.device_code[image.code];
    ++tally.images;
    tally.bytes += image.size;
    if (image.ptx_version >= 70)
      module.ptx_toolkit = std::max(module.ptx_toolkit, toolkit_of_ptx(image.ptx_version));
  }
  module.toolkit = std::max({module.toolkit, module.ptx_toolkit, fatbin.toolkit});
  module.zstd |= fatbin.zstd;
  // In a linked file, relocatable code is a leftover beside the result of linking it.
  if (fatbin.no_kernels || (fatbin.relocatable && module.is_loaded())) return;
  module.fatbins_unread += fatbin.kernels_unread ? 1 : 0;
  add_gaps(module, fatbin);
  add_unit(module, fatbin);
  if (module.units.size() > most_units || module.device_code.size() > most_codes)
    throw Error::usage(fmt::format("it holds more than {} kinds or sets of device code", most_units));
}

// Adds the member's name to an error.
void read_member(const std::string& name, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    throw Error::usage(fmt::format("`{}`", printable(name)), error.message(), error.hint());
  }
}

Modules read_zip(const Path& path, const ReadOptions& options) {
  ZipReader zip(path);
  zip.check_expansion();
  Modules modules;
  for (const ZipEntry& entry : zip.entries()) {
    ZipMember member(zip, entry);
    read_member(entry.name, [&] {
      if (auto module = read_module(member, entry.name, options)) modules.push_back(std::move(*module));
      member.finish();
    });
  }
  return modules;
}

void read_folder(const Path& folder, const std::string& prefix, const ReadOptions& options,
                 Modules& modules) {
  for (const Path& path : list_folder(folder)) {
    const std::string name = prefix + path.filename().string();
    // A link is another name for a library that is listed already, or leads in a circle.
    const FileStatus::Kind kind = status_of(path, false).kind;
    if (kind == FileStatus::Kind::folder) read_folder(path, name + "/", options, modules);
    if (kind != FileStatus::Kind::file) continue;
    read_member(name, [&] {
      FileSource source(path);
      if (auto module = read_module(source, name, options)) modules.push_back(std::move(*module));
    });
  }
}

Modules read_path(const Path& path, const ReadOptions& options) {
  Modules modules;
  if (is_folder(path)) {
    read_folder(path, "", options, modules);
    return modules;
  }
  if (!is_file(path)) throw Error::usage("there is no such file or folder");
  FileSource source(path);
  if (path.extension() == ".whl" || source.read_up_to(0, 2) == "PK") return read_zip(path, options);
  if (is_archive_name(path)) {
    const TemporaryFolder unpacked;
    extract_archive(path, unpacked.path(), {.links = false});
    read_folder(unpacked.path(), "", options, modules);
    return modules;
  }
  auto module = read_module(source, path.filename().string(), options);
  if (!module) throw Error::usage("it is not a wheel, an ELF, PE or COFF file, a static library or a fatbin");
  modules.push_back(std::move(*module));
  return modules;
}

}  // namespace

bool Module::is_loaded() const {
  return linkage.role == binary::Linkage::Role::library || linkage.role == binary::Linkage::Role::program;
}

std::optional<Module> read_module(ByteSource& source, const std::string& path, const ReadOptions& options) {
  const auto format = binary::recognise(source, path);
  if (!format) return std::nullopt;
  binary::Binary found = binary::read_binary(source, *format, options.depth);
  Module module{.path = path, .size = source.size(), .format = *format, .linkage = std::move(found.linkage)};
  module.needs = needs_of(module.linkage);
  for (std::string_view name : module.linkage.exports)
    if (consume(name, "PyInit_") &&
        (module.python_modules.size() < 3 || module.file_name().starts_with(fmt::format("{}.", name))))
      module.python_modules.emplace_back(name);
  module.unlisted_device_code = found.unlisted_device_code;
  for (const binary::Fatbin& fatbin : found.fatbins) add_fatbin(module, fatbin);
  // Assigning an empty list would keep the memory.
  std::vector<binary::Section>().swap(module.linkage.sections);
  if (!options.keep_symbols || !module.is_loaded()) {
    std::vector<binary::Import>().swap(module.linkage.imports);
    Strings().swap(module.linkage.exports);
  }
  return module;
}

Modules read_modules(const Path& path, const ReadOptions& options) {
  try {
    return read_path(path, options);
  } catch (const Error& error) {
    throw Error::usage(fmt::format("cannot read `{}`", printable(path.string())), error.message(),
                       error.hint())
        .with_id(error.id());
  }
}

DeviceCodes codes_of(const Modules& modules) {
  std::set<DeviceCode> codes;
  for (const Module& module : modules)
    for (const auto& [code, tally] : module.device_code) codes.insert(code);
  return {codes.begin(), codes.end()};
}

}  // namespace gpuwheel::inspect
