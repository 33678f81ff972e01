#include "store/s3_client.h"

#include "base/base64.h"
#include "base/url.h"
#include "io/digest.h"
#include "io/web.h"
#include "store/xml.h"

namespace gpuwheel::store {
namespace {

// Some servers forget expired keys, and then call them unknown.
bool may_have_expired(const std::string& code) {
  return includes(
      {"ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId", "InvalidAccessKeyId"}, code);
}

// The checksum errors mean that the bytes were damaged on the way.
bool is_transient_code(const std::string& code) {
  return includes({"InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "OperationAborted",
                   "ConditionalRequestConflict", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"},
                  code);
}

// The code of a reply that has no body to give one.
std::string code_of_status(int status) {
  if (status == 404) return "NoSuchKey";
  if (status == 412) return "PreconditionFailed";
  if (status == 416) return "InvalidRange";
  return status == 401 || status == 403 ? "AccessDenied" : "";
}

// Empty on success. S3 can answer 200 and then send an error, or break off, in the body.
Value fault_of(const S3Call& call, const Reply& reply, const Value& document) {
  if (document["Error"].is_table()) return document["Error"];
  if (!reply.ok()) return Value::table({{"Code", code_of_status(reply.status)}});
  if (call.result.empty() || !document[call.result].is_null()) return {};
  return Value::table({{"Code", "IncompleteBody"}, {"Message", "its reply is not one of S3's"}});
}

std::string_view action_of(const S3Call& call) {
  if (!call.key) return "list";
  if (call.method == "DELETE") return "remove";
  return call.method == "GET" ? "read" : "write";
}

}  // namespace

std::string bucket_url(const std::string& bucket, const std::string& region, const std::string& endpoint) {
  if (!endpoint.empty()) return fmt::format("{}/{}/", endpoint, bucket);
  // AWS's certificate covers one plain label before its own name.
  if (bucket.find_first_of("._") != std::string::npos || lower(bucket) != bucket)
    return fmt::format("https://s3.{}/{}/", aws_domain(region), bucket);
  return fmt::format("https://{}.s3.{}/", bucket, aws_domain(region));
}

S3Client::S3Client(Destination destination, const StoreOptions& options)
    : destination_(std::move(destination)),
      options_(options),
      settings_(read_aws_settings(Variables::inherited(), options.role)),
      credentials_(settings_, options),
      region_(settings_.region) {}

std::string S3Client::region() {
  const std::scoped_lock lock(mutex_);
  return region_;
}

std::string S3Client::url(const std::optional<std::string>& key) {
  return bucket_url(destination_.bucket, region(), settings_.s3_endpoint) +
         (key ? percent_encode(destination_.prefix + *key, "/") : "");
}

HttpRequest S3Client::prepare(const S3Call& call, const std::string& body_sha256,
                              const std::optional<Keys>& keys) {
  HttpRequest request{.method = call.method,
                      .url = url(call.key) + (call.query.empty() ? "" : "?" + encode_query(call.query)),
                      .headers = call.headers,
                      .idle_timeout = options_.idle_timeout,
                      .ca_bundle = settings_.ca_bundle};
  if (call.body != nullptr) call.body->attach(request, call.progress);
  if (call.body != nullptr && sends_md5_)
    request.headers["content-md5"] = to_base64(call.body->digest(Hasher::Algorithm::md5));
  if (keys) {
    // The server checks the body against this header, which so is the checksum of every object and part.
    request.headers["x-amz-content-sha256"] = body_sha256;
    sign(request, body_sha256, *keys, {region(), "s3", Clock::now()});
  }
  return request;
}

bool S3Client::follow_region(const Reply& reply, const Value& fault, const std::string& used) {
  std::string named = reply.header("x-amz-bucket-region");
  if (named.empty()) named = fault["Region"].text();
  if (named == used || !is_region_name(named)) return false;
  const std::scoped_lock lock(mutex_);
  region_ = named;
  return true;
}

// A bucket with Object Lock demands Content-MD5. Others are spared the second hash.
bool S3Client::start_sending_md5(const HttpRequest& refused, const Value& fault) {
  if (refused.headers.contains("content-md5") || !contains(lower(fault["Message"].text()), "content-md5"))
    return false;
  sends_md5_ = true;
  return true;
}

Error S3Client::explain(const S3Call& call, const Reply& reply, const Value& fault) const {
  const std::string& code = fault["Code"].text();
  const std::string subject = fmt::format("cannot {} {}{}", action_of(call), destination_.to_string(),
                                          printable(call.key.value_or("")));
  const std::string& message = fault["Message"].text();
  const std::string cause = printable(message.empty() ? fmt::format("the server answered {}", reply.status)
                                                      : fmt::format("{} ({})", message, code));
  const auto denied = [&](const std::string& hint) {
    return Error(subject, cause, hint).with_id(access_denied);
  };
  if (is_transient_status(reply.status) || is_transient_code(code))
    return as_transient(Error(subject, cause, "run the command again; what is already there is kept"));
  if (code == "NoSuchBucket") return Error(subject, cause, "create the bucket, or correct its name");
  if (code == "RequestTimeTooSkewed") return Error(subject, cause, "set this machine's clock");
  if (code == "AccessControlListNotSupported")
    return Error(subject, cause, "leave out --public-read, and make the bucket public with a policy");
  if (may_have_expired(code) || code == "SignatureDoesNotMatch")
    return denied(fmt::format("the credentials from {} are wrong or have expired", settings_.origin));
  if (code != "AccessDenied") return Error(subject, cause);
  if (settings_.no_credentials) return denied(settings_.no_credentials->hint());
  return denied(fmt::format("the credentials from {} need s3:ListBucket, s3:GetObject and s3:PutObject{}",
                            settings_.origin, options_.public_read ? ", and s3:PutObjectAcl" : ""));
}

S3Reply S3Client::try_once(const S3Call& call, const std::string& body_sha256) {
  // Another region, newer keys or an added checksum do not count as a try.
  constexpr int most_adjustments = 3;
  for (int adjustments = 0;; ++adjustments) {
    const std::optional<Keys> keys = credentials_.current();
    const std::string used_region = region();
    const HttpRequest request = prepare(call, body_sha256, keys);
    Reply reply = send_once(request, call.sink);
    const Value document = parse_xml(reply.body, call.lists);
    const Value fault = fault_of(call, reply, document);
    const std::string& code = fault["Code"].text();
    if (fault.is_null() || includes(call.tolerated, code) ||
        (call.optional && !is_transient_status(reply.status)))
      return {std::move(reply), code, document[call.result]};
    const bool adjusted = adjustments < most_adjustments &&
                          (follow_region(reply, fault, used_region) || start_sending_md5(request, fault) ||
                           (keys && may_have_expired(code) && credentials_.renew(*keys)));
    if (!adjusted) throw explain(call, reply, fault);
  }
}

S3Reply S3Client::send(const S3Call& call) {
  const std::string body_sha256 = call.body != nullptr ? call.body->sha256() : sha256_hex("");
  // A server may close its connection after a refusal, and only the next request finds that out.
  return with_retries(call.optional ? std::min(options_.tries, 3) : options_.tries, [&](int attempt) {
    S3Reply reply = try_once(call, body_sha256);
    reply.repeated = attempt > 1;
    return reply;
  });
}

}  // namespace gpuwheel::store
