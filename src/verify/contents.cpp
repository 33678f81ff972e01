#include <algorithm>

#include "base/error.h"
#include "io/text_file.h"
#include "verify/checks.h"
#include "wheel/dist_info.h"
#include "wheel/record.h"

namespace gpuwheel::verify {
namespace {

constexpr std::string_view altered_hint =
    "the wheel was changed after it was built; download or build it again";

// Many members can share one fault, which is then reported once.
class MemberFaults {
 public:
  void add(const std::string& fault, const std::string& member, Severity severity = Severity::error) {
    Group& group = groups_[{fault, severity}];
    if (++group.count <= 3) group.members.push_back(member);
  }

  Findings findings() const {
    Findings all;
    for (const auto& [key, group] : groups_)
      all.push_back({"record-mismatch", key.second,
                     fmt::format("{}: {}", key.first, some_of(group.members, group.count)),
                     std::string(altered_hint)});
    return all;
  }

 private:
  struct Group {
    Strings members;
    std::uint64_t count = 0;
  };
  std::map<std::pair<std::string, Severity>, Group> groups_;
};

// The row of each entry, by its index. A row's path is left out, since the entry has it.
std::vector<std::optional<wheel::RecordRow>> read_rows(ZipReader& zip, MemberFaults& faults) {
  std::vector<std::optional<wheel::RecordRow>> rows(zip.entries().size());
  wheel::read_record(wheel::read_dist_info(zip, "RECORD"), [&](wheel::RecordRow row) {
    const ZipEntry* entry = zip.find(row.path);
    if (entry == nullptr) entry = zip.find(replace_all(row.path, "\\", "/"));
    if (entry != nullptr)
      rows[static_cast<std::size_t>(entry - zip.entries().data())] = {"", std::move(row.hash),
                                                                      std::move(row.size)};
    else if (!row.hash.empty())
      faults.add("RECORD lists files that are not in the wheel", row.path);
  });
  return rows;
}

void note_python_calls(ByteSource& python_file, Contents& contents) {
  const std::string text = python_file.read_up_to(0, mib);
  contents.loads_operators |= contains(text, "load_library");
  contents.loads_libraries |=
      std::ranges::any_of(Strings{"CDLL", "LoadLibrary(", "load_nvidia_dynamic_lib"},
                          [&](const std::string& call) { return contains(text, call); });
  // A package's code for Windows is in its Linux wheel too.
  if (!contains(contents.name.platform, "linux"))
    contents.loads_libraries |= contains(text, "add_dll_directory") || contains(text, "WinDLL");
  contents.loads_by_path |= contents.loads_operators || contents.loads_libraries ||
                            contains(text, "spec_from_file_location") ||
                            contains(text, "ExtensionFileLoader");
  contents.asks_for_gpu |= contains(text, "get_device_capability") || contains(text, "get_device_properties");
}

void check_row(const ZipEntry& entry, const std::optional<wheel::RecordRow>& row, std::string_view digest,
               MemberFaults& faults) {
  if (!row)
    faults.add("RECORD leaves out", entry.name);
  else if (!row->algorithm())
    faults.add("RECORD has no hash of SHA-256 or better for", entry.name);
  else if (!row->has_digest(digest))
    faults.add("the hash differs from the one in RECORD", entry.name);
  else if (!row->size.empty() && row->size != std::to_string(entry.size))
    faults.add("the size differs from the one in RECORD", entry.name);
}

// Returns the member's digest.
std::string read_wheel_member(ZipReader& zip, const ZipEntry& entry, Hasher hasher,
                              const inspect::ReadOptions& options, Contents& contents) {
  ZipMember member(zip, entry, [&](std::string_view bytes) { hasher.update(bytes); });
  if (auto module = inspect::read_module(member, entry.name, options))
    contents.modules.push_back(std::move(*module));
  else if (entry.name.ends_with(".pyd"))
    throw Error::usage("it is not a Windows library");
  else if (entry.name.ends_with(".so") || lower(entry.name).ends_with(".dll"))
    contents.unread_libraries.push_back(entry.name);
  else if (entry.name.ends_with(".py"))
    note_python_calls(member, contents);
  if (entry.name.ends_with(".py")) contents.python_files.push_back(wheel::installed_name(entry.name));
  member.finish();
  return hasher.finish();
}

wheel::WheelName name_of_wheel(const Path& wheel) {
  try {
    return wheel::name_of_file(wheel);
  } catch (const Error& error) {
    throw error.with_id("wheel-version-mismatch");
  }
}

bool has_library_name(const std::string& file) {
  return matches_any(lower(Path(file).filename().string()), "*.so *.so.* *.pyd *.dll");
}

bool has_recorded_hash(ByteSource& source, const wheel::RecordRow& row) {
  const auto algorithm = row.algorithm();
  if (!algorithm) return true;
  Hasher hasher(*algorithm);
  for (std::uint64_t offset = 0; offset < source.size();) {
    const std::string_view bytes = source.peek(offset);
    hasher.update(bytes);
    offset += bytes.size();
  }
  return row.has_digest(hasher.finish());
}

void read_unpacked_file(const Path& site, const std::string& name, Contents& contents) {
  FileSource source(site / name);
  if (name.ends_with(".py"))
    note_python_calls(source, contents);
  else if (auto module = inspect::read_module(source, name, {binary::Depth::device_code, true}))
    contents.modules.push_back(std::move(*module));
}

}  // namespace

Contents read_unpacked(const Path& dist_info, const wheel::WheelName& name, bool check_hashes) {
  const Path site = dist_info.parent_path();
  Contents contents{.subject = "it", .name = name, .label = wheel::Label::parse(name.local())};
  contents.metadata = wheel::Metadata(read_file(dist_info / "METADATA"));
  if (is_file(dist_info / "gpuwheel.json"))
    contents.built_for_torch = Version::leading(read_json(dist_info / "gpuwheel.json")["torch"].text());
  MemberFaults faults;
  wheel::read_record(read_file(dist_info / "RECORD"), [&](const wheel::RecordRow& row) {
    const std::string file = replace_all(row.path, "\\", "/");
    const bool is_library = has_library_name(file);
    if (file.starts_with("../")) return;
    if (!is_file(site / file)) {
      if (is_library) faults.add("RECORD lists files that are missing", file);
      return;
    }
    if (file.ends_with(".py")) contents.python_files.push_back(file);
    if (is_library || file.ends_with(".py") || matches_any(file, "*.cubin *.fatbin *.hsaco *.co *.kpack"))
      read_unpacked_file(site, file, contents);
    if (!check_hashes) return;
    if (FileSource source(site / file); !has_recorded_hash(source, row))
      faults.add("the hash differs from the one in RECORD", file);
  });
  contents.faults = faults.findings();
  return contents;
}

Contents read_contents(const Path& wheel, const inspect::ReadOptions& options) {
  ZipReader zip(wheel);
  zip.check_expansion();
  Contents contents{.name = name_of_wheel(wheel)};
  contents.label = wheel::Label::parse(contents.name.local());
  MemberFaults faults;
  contents.dist_info = wheel::find_dist_info(zip);
  contents.metadata = wheel::Metadata(wheel::read_dist_info(zip, "METADATA"));
  contents.wheel_file = wheel::Metadata(wheel::read_dist_info(zip, "WHEEL"));
  contents.built_for_torch = Version::leading(wheel::read_build_record(zip)["torch"].text());
  const auto rows = read_rows(zip, faults);

  for (std::size_t index = 0; index < rows.size(); ++index) {
    const ZipEntry& entry = zip.entries()[index];
    if (entry.is_folder() || wheel::is_record_or_signature(entry.name, contents.dist_info)) continue;
    const auto algorithm = rows[index] ? rows[index]->algorithm() : std::nullopt;
    try {
      const std::string digest = read_wheel_member(
          zip, entry, Hasher(algorithm.value_or(Hasher::Algorithm::sha256)), options, contents);
      check_row(entry, rows[index], digest, faults);
    } catch (const Error& error) {
      throw Error(fmt::format("`{}`", printable(entry.name)), error.message(), "download or build it again");
    }
  }
  contents.faults = faults.findings();
  return contents;
}

}  // namespace gpuwheel::verify
