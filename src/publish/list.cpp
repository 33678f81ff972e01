#include <map>

#include "index/entry.h"
#include "index/facts.h"
#include "io/parallel.h"
#include "publish/publish.h"
#include "store/s3.h"

namespace gpuwheel::publish {
namespace {

bool is_own_file(const std::string& key) {
  const std::string name = store::last_part(key);
  return includes({"", "index.html", index::catalog_key}, name) || name.ends_with(index::metadata_suffix) ||
         name.ends_with(index::yank_suffix) || name.starts_with(store::probe_prefix) ||
         !index::subject_of_facts(name).empty();
}

// `candidates` are the keys of all facts about the file's name. Only a replaced file has several, and only
// then is it worth asking for a hash that the listing does not tell.
Strings read_built_from(store::Store& store, const store::Object& file, const Strings& candidates) {
  const std::string key =
      candidates.size() == 1 && file.sha256.empty()
          ? candidates[0]
          : index::facts_key(file.key, store.sha256_of(store.find(file.key).value_or(file)));
  return index::FileFacts::parse(store.read(key).value_or("")).built_from;
}

}  // namespace

std::vector<PublishedFile> published_files(const Request& request, bool with_built_from) {
  const std::unique_ptr<store::Store> store = store::open_store(request.destination, request.store);
  std::vector<PublishedFile> files;
  std::map<std::string, Strings> facts;
  for (const store::Object& object : store->list("")) {
    facts[index::subject_of_facts(object.key)].push_back(object.key);
    if (!is_own_file(object.key)) files.push_back({object});
  }
  constexpr std::size_t reads_at_once = 8;
  for_each_parallel(with_built_from ? files.size() : 0, reads_at_once, [&](std::size_t i) {
    if (const auto found = facts.find(files[i].object.key); found != facts.end())
      files[i].built_from = read_built_from(*store, files[i].object, found->second);
  });
  return files;
}

}  // namespace gpuwheel::publish
