#include <curl/curl.h>
#include <unistd.h>

#include <array>

#include "base/about.h"
#include "base/error.h"
#include "base/url.h"
#include "platform/http.h"
#include "platform/variables.h"

namespace gpuwheel {
namespace {

struct Exchange {
  const HttpRequest* request;
  const HttpSink* sink;
  HttpResponse response{};
  std::uint64_t sent = 0;
  std::exception_ptr failure{};

  // No exception may pass through libcurl.
  template <typename Action>
  std::size_t guard(std::size_t on_failure, Action action) {
    try {
      return action();
    } catch (...) {
      failure = std::current_exception();
      return on_failure;
    }
  }
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, Exchange* exchange) {
  read_header_line(exchange->response, {data, size});
  return size;
}

std::size_t on_data(char* data, std::size_t /*one*/, std::size_t size, Exchange* exchange) {
  return exchange->guard(size + 1, [&] {
    if (*exchange->sink) (*exchange->sink)(exchange->response, {data, size});
    return size;
  });
}

std::size_t on_read(char* data, std::size_t /*one*/, std::size_t size, Exchange* exchange) {
  return exchange->guard(CURL_READFUNC_ABORT, [&]() -> std::size_t {
    const std::size_t wanted = std::min<std::uint64_t>(size, exchange->request->body_size - exchange->sent);
    const std::size_t count = wanted == 0 ? 0 : exchange->request->body(exchange->sent, {data, wanted});
    exchange->sent += count;
    return count;
  });
}

int on_seek(Exchange* exchange, curl_off_t offset, int /*origin*/) {
  exchange->sent = offset;
  return CURL_SEEKFUNC_OK;
}

int on_progress(Exchange* exchange, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/, curl_off_t /*d*/) {
  return static_cast<int>(exchange->guard(1, [] {
    check_interrupt();
    return 0;
  }));
}

CURL* thread_connection() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                              curl_easy_cleanup);
  if (started != CURLE_OK || !curl) throw Error("cannot start libcurl");
  curl_easy_reset(curl.get());
  return curl.get();
}

// The released executable has its own libcurl, which knows only where Debian keeps the certificates.
const char* other_system_certificates() {
  if (access("/etc/ssl/certs/ca-certificates.crt", R_OK) == 0) return nullptr;
  for (const char* bundle : {"/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"})
    if (access(bundle, R_OK) == 0) return bundle;
  return nullptr;
}

void set_transport_options(CURL* curl, const HttpRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("gpuwheel/{}", program_version()).c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, std::min<long>(request.idle_timeout.count(), 30));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.idle_timeout.count()));
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 1024L * 1024);
  static const char* const certificates = other_system_certificates();
  if (certificates != nullptr) curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
  for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"})
    if (const std::string bundle = variable(name); !bundle.empty())
      curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  if (!request.ca_bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_bundle.c_str());
  if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET") {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, request.method == "DELETE" && request.body_size == 0 ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body_size));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
}

}  // namespace

HttpResponse http_exchange(const HttpRequest& request, const HttpSink& sink) {
  check_request(request);
  CURL* curl = thread_connection();
  set_transport_options(curl, request);
  curl_slist* lines = curl_slist_append(nullptr, "Expect:");
  for (const auto& [name, value] : request.headers)
    lines = curl_slist_append(lines, fmt::format("{}: {}", name, value).c_str());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> owned_lines(lines, curl_slist_free_all);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);

  Exchange exchange{&request, &sink};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_read);
  curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_seek);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  for (const CURLoption option :
       {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_XFERINFODATA})
    curl_easy_setopt(curl, option, &exchange);
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_reset(curl);  // it must not keep pointers into this frame

  if (exchange.failure) std::rethrow_exception(exchange.failure);
  if (result == CURLE_OK) return exchange.response;
  const std::string subject = fmt::format("cannot reach {}", without_secrets(request.url));
  const std::string cause = detail[0] != '\0' ? detail.data() : curl_easy_strerror(result);
  if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
    throw Error(subject, cause, "if your company signs its own certificates, set SSL_CERT_FILE to its bundle")
        .with_id(untrusted_certificate);
  throw Error(subject, cause, "check the connection, and HTTPS_PROXY if you need a proxy")
      .with_id(network_failure);
}

}  // namespace gpuwheel
