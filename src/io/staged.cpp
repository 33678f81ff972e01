#include "io/staged.h"

#include <random>

#include "base/units.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

constexpr std::string_view staged_prefix = ".gpuwheel-";

Path staging_path(const Path& destination) {
  create_folder(destination.parent_path());
  return destination.parent_path() / fmt::format("{}{}.tmp", staged_prefix, random_name());
}

}  // namespace

std::string random_name() {
  return fmt::format("{:08x}", std::random_device{}() ^ own_process_id());
}

void remove_quietly(const Path& path) noexcept {
  try {
    remove_tree(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a leftover costs only space
  }
}

StagedFile::StagedFile(Path destination)
    : destination_(std::move(destination)), file_(staging_path(destination_), File::Mode::create) {}

StagedFile::~StagedFile() {
  file_.close();
  remove_quietly(file_.path());
}

void StagedFile::commit() {
  file_.close();
  replace_file(file_.path(), destination_);
}

void write_file(const Path& path, std::string_view bytes) {
  StagedFile staged(path);
  staged.write(bytes);
  staged.commit();
}

void copy_whole_file(const Path& from, const Path& to) {
  File source(from);
  StagedFile staged(to);
  std::string buffer(std::min(source.size() + 1, mib), '\0');
  while (const std::size_t count = source.read(buffer)) {
    check_interrupt();
    staged.write({buffer.data(), count});
  }
  if (is_executable(from)) make_executable(staged.file().path());
  staged.commit();
}

TemporaryFolder::TemporaryFolder(const Path& parent) : path_(parent / ("gw" + random_name())) {
  create_folder(path_);
}

TemporaryFolder::~TemporaryFolder() {
  remove_quietly(path_);
}

}  // namespace gpuwheel
