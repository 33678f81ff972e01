// Signed requests to one bucket, with retries, renewed credentials and errors that people can act on.
#pragma once

#include <atomic>
#include <mutex>

#include "store/credentials.h"
#include "store/exchange.h"

namespace gpuwheel::store {

struct S3Call {
  std::string method = "GET";
  std::optional<std::string> key{};  // relative to the destination; nothing for the bucket itself
  Query query{};
  HttpHeaders headers{};
  Content::Reader* body = nullptr;
  std::function<void(std::uint64_t bytes)> progress{};
  ReadSink sink{};
  std::string result{};   // the root element that a successful reply must have
  Strings lists{};        // see parse_xml()
  Strings tolerated{};    // error codes that are an answer, not a failure
  bool optional = false;  // few tries, and a refusal is an answer
};

struct S3Reply : Reply {
  std::string error{};  // one of the tolerated codes; empty on success
  Value result{};
  bool repeated = false;  // an earlier try may have taken effect
};

class S3Client {
 public:
  S3Client(Destination destination, const StoreOptions& options);

  S3Reply send(const S3Call& call);
  std::string url(const std::optional<std::string>& key);
  const Destination& destination() const { return destination_; }
  const AwsSettings& settings() const { return settings_; }

 private:
  std::string region();
  HttpRequest prepare(const S3Call& call, const std::string& body_sha256, const std::optional<Keys>& keys);
  S3Reply try_once(const S3Call& call, const std::string& body_sha256);
  // Each says whether the request is now worth sending again.
  bool follow_region(const Reply& reply, const Value& fault, const std::string& used);
  bool start_sending_md5(const HttpRequest& refused, const Value& fault);
  Error explain(const S3Call& call, const Reply& reply, const Value& fault) const;

  Destination destination_;
  StoreOptions options_;
  AwsSettings settings_;
  Credentials credentials_;
  std::mutex mutex_;
  std::string region_;
  std::atomic<bool> sends_md5_ = false;
};

// The address of a bucket, with a final `/`.
std::string bucket_url(const std::string& bucket, const std::string& region, const std::string& endpoint);

}  // namespace gpuwheel::store
