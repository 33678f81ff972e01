#include "store/folder.h"

#include <algorithm>

#include "base/url.h"
#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/zip_reader.h"
#include "platform/system.h"

namespace gpuwheel::store {
namespace {

class FolderStore : public Store {
 public:
  explicit FolderStore(const Path& root) : root_(std::filesystem::absolute(root)) {
    if (is_file(root_)) throw Error::usage(fmt::format("`{}` is a file, not a folder", root));
  }

  std::optional<Object> find(const std::string& key) override {
    std::optional<Object> object = examine(key);
    if (object) object->sha256 = sha256_file(path_of(key));
    return object;
  }

  std::vector<Object> list(const std::string& prefix) override {
    std::vector<Object> objects;
    collect(prefix.substr(0, prefix.rfind('/') + 1), objects);
    std::erase_if(objects, [&](const Object& object) { return !object.key.starts_with(prefix); });
    std::ranges::sort(objects, {}, &Object::key);
    return objects;
  }

  bool stream(const std::string& key, const ReadSink& sink) override {
    if (!examine(key)) return false;
    File file(path_of(key));
    std::string buffer(std::min(file.size() + 1, mib), '\0');
    std::uint64_t offset = 0;
    while (const std::size_t count = file.read(buffer)) {
      check_interrupt();
      sink(offset, {buffer.data(), count});
      offset += count;
    }
    return true;
  }

  bool write(const std::string& key, const Content& content, const WriteOptions& options) override {
    StagedFile staged(path_of(key));
    Content::Reader(content).for_each_block([&](std::string_view bytes) {
      staged.write(bytes);
      if (options.progress) options.progress(bytes.size());
    });
    staged.file().sync();
    // The lock lies in the folder itself, which is all that writers on several machines share.
    const FileLock lock(root_ / ".gpuwheel-lock", "");
    if (!allows_write(options, examine(key))) return false;
    staged.commit();
    return true;
  }

  void remove(const std::string& key) override {
    if (examine(key)) remove_tree(path_of(key));
  }

  std::string url(const std::string& key) override {
    const std::string path = percent_encode((root_ / key).lexically_normal().generic_string(), "/:");
    if (path.starts_with("//")) return "file:" + path;
    return (path.starts_with('/') ? "file://" : "file:///") + path;
  }

  void clear_leftovers() override { clear_abandoned_below(root_); }
  Path local_path(const std::string& key) const override { return path_of(key); }

 private:
  Path path_of(const std::string& key) const {
    if (contains(key, "..") && climbs_out(key))
      throw Error::usage(fmt::format("`{}` leads out of `{}`", printable(key), root_)).with_id("unsafe-path");
    return root_ / Path(key).relative_path();
  }

  std::optional<Object> examine(const std::string& key) const {
    const FileStatus status = status_of(path_of(key));
    if (status.kind != FileStatus::Kind::file) return std::nullopt;
    return Object{key, status.size, fmt::format("{}-{}", status.size, status.modified)};
  }

  // Hidden names are left out: `.git`, the lock, and files that are still being written.
  void collect(const std::string& folder, std::vector<Object>& objects) const {
    for (const Path& path : list_folder(path_of(folder))) {
      const std::string name = path.filename().string();
      if (name.starts_with('.')) continue;
      if (status_of(path, false).kind == FileStatus::Kind::folder)
        collect(folder + name + "/", objects);
      else if (std::optional<Object> object = examine(folder + name))
        objects.push_back(std::move(*object));
    }
  }

  Path root_;
};

}  // namespace

std::unique_ptr<Store> open_folder(const Path& root) {
  return std::make_unique<FolderStore>(root);
}

}  // namespace gpuwheel::store
