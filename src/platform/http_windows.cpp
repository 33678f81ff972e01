#include "platform/win32.h"
// After windows.h.
#include <winhttp.h>

#include "base/about.h"
#include "base/error.h"
#include "base/url.h"
#include "platform/http.h"
#include "platform/variables.h"

namespace gpuwheel {
namespace {

using InternetHandle = std::unique_ptr<void, decltype(&WinHttpCloseHandle)>;

void require_network(bool succeeded, const std::string& url) {
  if (succeeded) return;
  const DWORD code = GetLastError();
  const std::string subject = fmt::format("cannot reach {}", without_secrets(url));
  if (code == ERROR_WINHTTP_SECURE_FAILURE || code == ERROR_WINHTTP_SECURE_INVALID_CA ||
      code == ERROR_WINHTTP_SECURE_CERT_CN_INVALID || code == ERROR_WINHTTP_SECURE_CERT_DATE_INVALID ||
      code == ERROR_WINHTTP_SECURE_CHANNEL_ERROR)
    throw Error(
        subject, "its certificate is not trusted",
        "if your company signs its own certificates, add its root to the certificate store of Windows")
        .with_id(untrusted_certificate);
  // The system's message table lacks WinHTTP's codes.
  const std::map<DWORD, std::string> causes{{ERROR_WINHTTP_TIMEOUT, "it did not answer in time"},
                                            {ERROR_WINHTTP_NAME_NOT_RESOLVED, "its name is not known"},
                                            {ERROR_WINHTTP_CANNOT_CONNECT, "it refused the connection"},
                                            {ERROR_WINHTTP_CONNECTION_ERROR, "the connection was cut"}};
  throw Error(subject, causes.contains(code) ? causes.at(code) : win32::error_text(code),
              "check the connection, and HTTPS_PROXY if you need a proxy")
      .with_id(network_failure);
}

// The variables that pip and uv read come before the system's proxy settings.
HINTERNET open_session() {
  const std::wstring agent = win32::widen(fmt::format("gpuwheel/{}", program_version()));
  Strings proxies;
  for (const std::string scheme : {"http", "https"}) {
    const std::string named = variable(scheme + "_proxy");
    if (!named.empty())
      proxies.push_back(
          fmt::format("{}={}", scheme, Url::parse(contains(named, "://") ? named : "http://" + named).host));
  }
  if (proxies.empty())
    return WinHttpOpen(agent.c_str(), WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY, nullptr, nullptr, 0);
  Strings direct{"localhost", "127.*"};
  for (const std::string& host : split(variable("NO_PROXY"), ", "))
    direct.push_back(host.starts_with('.') ? "*" + host : fmt::format("{0};*.{0}", host));
  return WinHttpOpen(agent.c_str(), WINHTTP_ACCESS_TYPE_NAMED_PROXY, win32::widen(join(proxies, ";")).c_str(),
                     win32::widen(join(direct, ";")).c_str(), 0);
}

void send_request(HINTERNET handle, const HttpRequest& request, std::span<char> buffer) {
  std::string lines;
  for (const auto& [name, value] : request.headers) lines += fmt::format("{}: {}\r\n", name, value);
  // As a header, because the length argument has 32 bits.
  if (request.method != "GET" && request.method != "HEAD")
    lines += fmt::format("Content-Length: {}\r\n", request.body_size);
  const std::wstring headers = win32::widen(lines);
  const DWORD total = request.body_size > MAXDWORD ? 0 : static_cast<DWORD>(request.body_size);
  require_network(WinHttpSendRequest(handle, headers.empty() ? nullptr : headers.c_str(),
                                     static_cast<DWORD>(headers.size()), nullptr, 0, total, 0),
                  request.url);
  for (std::uint64_t sent = 0; sent < request.body_size;) {
    check_interrupt();
    const std::size_t count =
        request.body(sent, buffer.first(std::min<std::uint64_t>(buffer.size(), request.body_size - sent)));
    if (count == 0) throw Error("a file became shorter while it was being sent");
    DWORD written = 0;
    require_network(WinHttpWriteData(handle, buffer.data(), static_cast<DWORD>(count), &written),
                    request.url);
    sent += written;
  }
}

HttpResponse receive_headers(HINTERNET handle, const std::string& url) {
  require_network(WinHttpReceiveResponse(handle, nullptr), url);
  std::wstring raw(65536, L'\0');
  auto size = static_cast<DWORD>(raw.size() * sizeof(wchar_t));
  require_network(
      WinHttpQueryHeaders(handle, WINHTTP_QUERY_RAW_HEADERS_CRLF, nullptr, raw.data(), &size, nullptr), url);
  HttpResponse response;
  for (const std::string& line : split_lines(win32::narrow({raw.data(), size / sizeof(wchar_t)})))
    read_header_line(response, line);
  return response;
}

}  // namespace

HttpResponse http_exchange(const HttpRequest& request, const HttpSink& sink) {
  check_request(request);
  static void* const session = open_session();
  const Url url = Url::parse(request.url);
  const InternetHandle connection(WinHttpConnect(session, win32::widen(url.host_name()).c_str(),
                                                 static_cast<INTERNET_PORT>(url.port()), 0),
                                  WinHttpCloseHandle);
  require_network(connection != nullptr, request.url);
  const DWORD flags = (url.scheme == "https" ? WINHTTP_FLAG_SECURE : 0) | WINHTTP_FLAG_ESCAPE_DISABLE |
                      WINHTTP_FLAG_ESCAPE_DISABLE_QUERY;
  const InternetHandle handle(
      WinHttpOpenRequest(connection.get(), win32::widen(request.method).c_str(),
                         win32::widen(url.path + url.query).c_str(), nullptr, nullptr, nullptr, flags),
      WinHttpCloseHandle);
  require_network(handle != nullptr, request.url);
  DWORD disabled = WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_COOKIES;
  WinHttpSetOption(handle.get(), WINHTTP_OPTION_DISABLE_FEATURE, &disabled, sizeof disabled);
  const int idle_timeout = static_cast<int>(request.idle_timeout.count() * 1000);
  WinHttpSetTimeouts(handle.get(), 0, std::min(idle_timeout, 30'000), idle_timeout, idle_timeout);

  std::string buffer(256 * 1024, '\0');
  send_request(handle.get(), request, buffer);
  HttpResponse response = receive_headers(handle.get(), request.url);
  if (request.method == "HEAD" || response.status == 204 || response.status == 304) return response;
  std::int64_t received = 0;
  for (DWORD count = 1; count > 0; received += count) {
    check_interrupt();
    require_network(WinHttpReadData(handle.get(), buffer.data(), static_cast<DWORD>(buffer.size()), &count),
                    request.url);
    if (sink && count > 0) sink(response, {buffer.data(), count});
  }
  // WinHTTP can report a connection that was cut as the end of the body.
  SetLastError(ERROR_WINHTTP_CONNECTION_ERROR);
  require_network(received >= parse_integer(response.header("content-length")).value_or(0), request.url);
  return response;
}

}  // namespace gpuwheel
