#include "store/s3.h"

#include <algorithm>
#include <atomic>
#include <random>

#include "base/url.h"
#include "io/parallel.h"
#include "platform/hash.h"
#include "store/s3_client.h"

namespace gpuwheel::store {
namespace {

// The name that PyTorch's own uploads use. An ETag is no hash of an object that went up in parts.
constexpr const char* sha256_header = "x-amz-meta-checksum-sha256";
constexpr std::size_t parts_at_once = 8;

Object object_of(const std::string& key, const Reply& reply) {
  const std::string range = reply.header("content-range");
  const std::string size = range.empty() ? reply.header("content-length") : last_part(range);
  std::string sha256 = lower(reply.header(sha256_header));
  if (sha256.size() != 64 || sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
    sha256.clear();
  return {key, static_cast<std::uint64_t>(parse_integer(size).value_or(0)), reply.header("etag"), sha256};
}

HttpHeaders conditions_of(const WriteOptions& options) {
  if (options.only_if_absent) return {{"if-none-match", "*"}};
  if (!options.only_if_version.empty()) return {{"if-match", options.only_if_version}};
  return {};
}

std::string completion_of(const Strings& etags) {
  std::string xml = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  for (std::size_t i = 0; i < etags.size(); ++i)
    xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                       replace_all(replace_all(etags[i], "&", "&amp;"), "<", "&lt;"));
  return xml + "</CompleteMultipartUpload>";
}

// S3 does not let an upload be completed once that has met a concurrent write.
struct ConcurrentWrite : std::exception {};

class S3Store : public Store {
 public:
  S3Store(const Destination& destination, const StoreOptions& options)
      : client_(destination, options), public_read_(options.public_read) {}

  // One byte is asked for, because the reply to a HEAD cannot say why it failed.
  std::optional<Object> find(const std::string& key) override {
    S3Call call{.key = key,
                .headers = {{"range", "bytes=0-0"}},
                .sink = [](std::uint64_t, std::string_view) {},
                .tolerated = {"NoSuchKey", "InvalidRange"}};
    S3Reply reply = client_.send(call);
    if (reply.error == "InvalidRange") {  // the object is empty
      call.headers.clear();
      reply = client_.send(call);
    }
    return reply.error.empty() ? std::optional(object_of(key, reply)) : std::nullopt;
  }

  std::vector<Object> list(const std::string& prefix) override {
    const std::string& root = client_.destination().prefix;
    S3Call call{.query = {{"list-type", "2"}, {"prefix", root + prefix}},
                .result = "ListBucketResult",
                .lists = {"Contents"}};
    std::vector<Object> objects;
    for (bool more = true; more;) {
      const Value page = client_.send(call).result;
      for (const Value& item : page["Contents"].items())
        if (item["Key"].text().starts_with(root))
          objects.push_back({item["Key"].text().substr(root.size()),
                             static_cast<std::uint64_t>(parse_integer(item["Size"].text()).value_or(0)),
                             item["ETag"].text()});
      more = page["IsTruncated"].text() == "true";
      const std::string& next = page["NextContinuationToken"].text();
      if (more && (std::exchange(call.query["continuation-token"], next) == next || next.empty()))
        throw Error(fmt::format("cannot list {}", client_.destination().to_string()),
                    "the server's listing does not go on to its next page");
    }
    std::ranges::sort(objects, {}, &Object::key);
    return objects;
  }

  bool stream(const std::string& key, const ReadSink& sink) override {
    return client_.send({.key = key, .sink = sink, .tolerated = {"NoSuchKey"}}).error.empty();
  }

  bool write(const std::string& key, const Content& content, const WriteOptions& options) override {
    if (content.size() > part_size_for(content.size())) return write_large(key, content, options);
    Content::Reader body(content);
    return commit({.method = "PUT",
                   .key = key,
                   .headers = attributes_of(content, options),
                   .body = &body,
                   .progress = options.progress},
                  content, options);
  }

  void remove(const std::string& key) override {
    client_.send({.method = "DELETE", .key = key, .tolerated = {"NoSuchKey"}});
  }

  std::string url(const std::string& key) override { return client_.url(key); }
  std::optional<Error> missing_credentials() const override { return client_.settings().no_credentials; }

  void check_fits(const std::string& key, std::uint64_t /*size*/) const override {
    if (client_.destination().prefix.size() + key.size() > 1024)
      throw Error::usage(
          fmt::format("the key of `{}` is longer than S3's limit of 1024 bytes", last_part(key)));
  }

  // Some compatible stores answer a condition with success and ignore it, which only a trial shows.
  void require_conditional_writes(std::uint64_t size) override {
    if (client_.settings().s3_endpoint.empty()) return;  // AWS itself
    const std::string key = fmt::format("{}{:08x}", probe_prefix, std::random_device{}());
    const Content first = Content::of_bytes("first");
    const Content second = Content::of_bytes("second");
    const WriteOptions if_absent{.only_if_absent = true};
    write(key, first, if_absent);
    const auto remove_probe = [&] { try_to_send({.method = "DELETE", .key = key}); };
    try {
      if (write(key, second, if_absent) ||
          write(key, second, {.only_if_version = '"' + std::string(32, '0') + '"'}) ||
          (size > part_size_for(size) && write_large(key, second, if_absent)))
        throw no_conditional_writes();
    } catch (...) {
      remove_probe();
      throw;
    }
    remove_probe();
  }

  // Most ETags of small objects are their MD5, which saves reading them.
  bool holds(const Object& object, std::string_view bytes) override {
    return contains(object.version, to_hex(Hasher(Hasher::Algorithm::md5).update(bytes).finish())) ||
           Store::holds(object, bytes);
  }

 private:
  HttpHeaders attributes_of(const Content& content, const WriteOptions& options) const {
    HttpHeaders headers{{"content-type", options.content_type}, {sha256_header, content.sha256()}};
    if (!options.cache_control.empty()) headers["cache-control"] = options.cache_control;
    if (public_read_) headers["x-amz-acl"] = "public-read";
    return headers;
  }

  std::string cannot_write(const std::string& key) const {
    return fmt::format("cannot write {}{}", client_.destination().to_string(), printable(key));
  }

  Error no_conditional_writes() const {
    return Error(fmt::format("cannot publish to {}", client_.destination().to_string()),
                 "the store does not obey If-None-Match and If-Match, so one upload could silently replace "
                 "another",
                 "upgrade the store, or publish to a folder and copy that to the store")
        .with_id("no-conditional-writes");
  }

  bool has_content(const std::string& key, const Content& content) {
    const std::optional<Object> object = find(key);
    return object && object->sha256 == content.sha256();
  }

  // Sends the request that makes the object appear.
  bool commit(S3Call call, const Content& content, const WriteOptions& options) {
    call.tolerated = {"PreconditionFailed", "NoSuchUpload"};
    if (!options.only_if_version.empty()) call.tolerated.emplace_back("NoSuchKey");
    const HttpHeaders conditions = conditions_of(options);
    call.headers.insert(conditions.begin(), conditions.end());
    if (!conditions.empty()) call.tolerated.emplace_back("NotImplemented");
    if (call.query.contains("uploadId")) call.tolerated.emplace_back("ConditionalRequestConflict");
    const S3Reply reply = client_.send(call);
    if (reply.error == "ConditionalRequestConflict") throw ConcurrentWrite();
    if (reply.error == "NotImplemented") throw no_conditional_writes();
    if (reply.error == "NoSuchUpload") return lost_upload(*call.key, content, options);
    // When a reply is lost, the next try finds the condition broken by the first try.
    return reply.error.empty() || (reply.repeated && has_content(*call.key, content));
  }

  // The upload is gone: an earlier try completed it, or another writer of this key finished and cleared it.
  bool lost_upload(const std::string& key, const Content& content, const WriteOptions& options) {
    const std::optional<Object> present = find(key);
    if (present && present->sha256 == content.sha256()) return true;
    if (!allows_write(options, present)) return false;
    throw Error(cannot_write(key), "the server dropped the upload", "run the command again");
  }

  bool write_large(const std::string& key, const Content& content, const WriteOptions& options) {
    for (int tries = 0; tries < 3; ++tries) {
      try {
        return write_in_parts(key, content, options);
      } catch (const ConcurrentWrite&) {
        if (!allows_write(options, find(key))) return false;
      }
    }
    throw Error(cannot_write(key), "other writers keep changing that key",
                "run the command again when they are done");
  }

  bool write_in_parts(const std::string& key, const Content& content, const WriteOptions& options) {
    const S3Reply started = client_.send({.method = "POST",
                                          .key = key,
                                          .query = {{"uploads", ""}},
                                          .headers = attributes_of(content, options),
                                          .result = "InitiateMultipartUploadResult"});
    const std::string& id = started.result["UploadId"].text();
    bool written = false;
    try {
      const std::optional<Strings> etags = send_parts(key, id, content, options);
      written = etags ? complete(key, id, *etags, content, options) : lost_upload(key, content, options);
    } catch (...) {
      abandon(key, id);
      throw;
    }
    if (written && options.only_if_absent)
      abandon_all(key);
    else if (!written)
      abandon(key, id);
    return written;
  }

  // Each part is read from the file twice, to hash it and to send it, so memory does not grow with its size.
  std::optional<Strings> send_parts(const std::string& key, const std::string& id, const Content& content,
                                    const WriteOptions& options) {
    const std::uint64_t part_size = part_size_for(content.size());
    Strings etags((content.size() + part_size - 1) / part_size);
    std::atomic<bool> lost = false;
    for_each_parallel(etags.size(), parts_at_once, [&](std::size_t index) {
      if (lost) return;
      const std::uint64_t start = index * part_size;
      Content::Reader body(content, start, std::min(part_size, content.size() - start));
      const S3Reply reply =
          client_.send({.method = "PUT",
                        .key = key,
                        .query = {{"partNumber", std::to_string(index + 1)}, {"uploadId", id}},
                        .body = &body,
                        .progress = options.progress,
                        .tolerated = {"NoSuchUpload"}});
      etags[index] = reply.header("etag");
      if (!reply.error.empty()) lost = true;
    });
    return lost ? std::nullopt : std::optional(etags);
  }

  bool complete(const std::string& key, const std::string& id, const Strings& etags, const Content& content,
                const WriteOptions& options) {
    const Content list = Content::of_bytes(completion_of(etags));
    Content::Reader body(list);
    return commit({.method = "POST",
                   .key = key,
                   .query = {{"uploadId", id}},
                   .headers = {{"content-type", "application/xml"}},
                   .body = &body,
                   .result = "CompleteMultipartUploadResult"},
                  content, options);
  }

  // For clean-up, whose failure must not hide the result.
  Value try_to_send(S3Call call) {
    call.optional = true;
    try {
      return client_.send(call).result;
    } catch (const std::exception&) {
      return {};
    }
  }

  void abandon(const std::string& key, const std::string& id) {
    try_to_send({.method = "DELETE", .key = key, .query = {{"uploadId", id}}});
  }

  // The parts that killed runs left under this key are invisible, and are billed until they are removed.
  void abandon_all(const std::string& key) {
    const std::string whole_key = client_.destination().prefix + key;
    const Value open = try_to_send({.query = {{"uploads", ""}, {"prefix", whole_key}},
                                    .result = "ListMultipartUploadsResult",
                                    .lists = {"Upload"}});
    for (const Value& upload : open["Upload"].items())
      if (upload["Key"].text() == whole_key) abandon(key, upload["UploadId"].text());
  }

  S3Client client_;
  bool public_read_;
};

}  // namespace

std::uint64_t part_size_for(std::uint64_t size) {
  constexpr std::uint64_t most_parts = 10'000;
  return std::max(16 * mib, (size / most_parts / mib + 1) * mib);
}

std::unique_ptr<Store> open_bucket(const Destination& destination, const StoreOptions& options) {
  return std::make_unique<S3Store>(destination, options);
}

}  // namespace gpuwheel::store
