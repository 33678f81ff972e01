#include "io/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/units.h"
#include "io/staged.h"
#include "platform/locale.h"
#include "platform/system.h"

namespace gpuwheel {
namespace {

class Packer {
 public:
  explicit Packer(const Path& destination) : destination_(destination), staged_(destination) {
    use_utf8_locale();
    const std::string name = lower(destination.filename().string());
    if (name.ends_with(".7z")) {
      check(archive_write_set_format_7zip(writer()));
      check(archive_write_set_options(writer(), "compression=lzma2,compression-level=5"));
    } else if (name.ends_with(".zip")) {
      check(archive_write_set_format_zip(writer()));
      check(archive_write_set_options(writer(), "hdrcharset=UTF-8"));
    } else if (name.ends_with(".tar.zst")) {
      // This format stores names as they are given, whatever the locale.
      check(archive_write_set_format_gnutar(writer()));
      check(archive_write_add_filter_zstd(writer()));
      check(archive_write_set_options(writer(), "compression-level=12"));
    } else {
      throw Error::usage(fmt::format("cannot write `{}`", destination), "", "name it .7z, .zip or .tar.zst");
    }
    check(archive_write_set_bytes_in_last_block(writer(), 1));
    check(archive_write_open(writer(), this, nullptr, write_block, nullptr));
  }

  void add_folder(const Path& folder, const std::string& prefix) {
    for (const Path& path : list_folder(folder)) {
      const std::string name = prefix + path.filename().string();
      const FileStatus status = status_of(path, false);
      add_header(path, name, status);
      if (status.kind == FileStatus::Kind::folder) add_folder(path, name + "/");
      if (status.kind != FileStatus::Kind::file) continue;
      File file(path);
      while (const std::size_t count = file.read(buffer_)) {
        check_interrupt();
        check(archive_write_data(writer(), buffer_.data(), count));
      }
    }
  }

  void finish() {
    check(archive_write_close(writer()));
    staged_.commit();
  }

 private:
  archive* writer() const { return writer_.get(); }

  static la_ssize_t write_block(archive* /*writer*/, void* self, const void* block, std::size_t size) {
    auto& packer = *static_cast<Packer*>(self);
    try {
      packer.staged_.write({static_cast<const char*>(block), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      packer.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void check(la_ssize_t result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result >= 0 || result == ARCHIVE_WARN) return;
    const char* cause = archive_error_string(writer());
    throw Error(fmt::format("cannot write `{}`", destination_), cause != nullptr ? cause : "");
  }

  void add_header(const Path& path, const std::string& name, const FileStatus& status) {
    constexpr std::time_t start_of_2000 = 946'684'800;
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    const bool plain = status.kind == FileStatus::Kind::file;
    if (archive_format(writer()) == ARCHIVE_FORMAT_TAR_GNUTAR)
      archive_entry_copy_pathname(entry.get(), name.c_str());
    else if (std::is_same_v<Path::value_type, wchar_t>)
      archive_entry_copy_pathname_w(entry.get(), Path(name).generic_wstring().c_str());
    else
      archive_entry_update_pathname_utf8(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), plain ? AE_IFREG : AE_IFDIR);
    if (status.kind == FileStatus::Kind::link) {
      archive_entry_set_filetype(entry.get(), AE_IFLNK);
      archive_entry_update_symlink_utf8(entry.get(),
                                        std::filesystem::read_symlink(path).generic_string().c_str());
    }
    archive_entry_set_perm(entry.get(), plain && !is_executable(path) ? 0644 : 0755);
    archive_entry_set_size(entry.get(), plain ? static_cast<la_int64_t>(status.size) : 0);
    archive_entry_set_mtime(entry.get(), start_of_2000, 0);
    check(archive_write_header(writer(), entry.get()));
  }

  Path destination_;
  StagedFile staged_;
  std::exception_ptr failure_;
  std::string buffer_ = std::string(256 * kib, '\0');
  // The last member, because freeing the writer may still write.
  std::unique_ptr<archive, decltype(&archive_write_free)> writer_{archive_write_new(), archive_write_free};
};

}  // namespace

void write_archive(const Path& folder, const Path& destination) {
  Packer packer(destination);
  packer.add_folder(folder, "");
  packer.finish();
}

}  // namespace gpuwheel
