#include "platform/win32.h"
// These need windows.h first.
#include <sddl.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "platform/hash.h"
#include "platform/local_socket.h"

namespace gpuwheel {
namespace {

constexpr DWORD pipe_buffer_size = 65536;

std::wstring pipe_name(const Path& address) {
  return win32::widen(R"(\\.\pipe\gpuwheel-)" + to_hex(Hasher().update(address.generic_string()).finish()));
}

std::wstring sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (sid == nullptr || !ConvertSidToStringSidW(sid, &text)) return {};
  std::wstring result = text;
  LocalFree(text);
  return result;
}

std::wstring own_user() {
  HANDLE opened = nullptr;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened)) return {};
  const win32::Handle token(opened);
  alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> buffer{};
  DWORD size = 0;
  GetTokenInformation(opened, TokenUser, buffer.data(), static_cast<DWORD>(buffer.size()), &size);
  return sid_text(reinterpret_cast<TOKEN_USER*>(buffer.data())->User.Sid);
}

// The names of pipes are public, so another user could take that of a listener that has ended.
bool is_owned_by_this_user(HANDLE pipe) {
  alignas(void*) std::array<char, SECURITY_DESCRIPTOR_MIN_LENGTH + SECURITY_MAX_SID_SIZE> descriptor{};
  DWORD size = 0;
  PSID owner = nullptr;
  BOOL defaulted = FALSE;
  return GetKernelObjectSecurity(pipe, OWNER_SECURITY_INFORMATION, descriptor.data(),
                                 static_cast<DWORD>(descriptor.size()), &size) &&
         GetSecurityDescriptorOwner(descriptor.data(), &owner, &defaulted) && sid_text(owner) == own_user();
}

// Waits for one client. Null on failure.
win32::Handle new_pipe_instance(const std::wstring& name, bool is_first) {
  // This user owns the pipe, and alone has access to it.
  const std::wstring user = own_user();
  const std::wstring rights = L"O:" + user + L"D:P(A;;GA;;;" + user + L")";
  SECURITY_ATTRIBUTES security{sizeof security, nullptr, FALSE};
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(rights.c_str(), SDDL_REVISION_1,
                                                            &security.lpSecurityDescriptor, nullptr))
    return nullptr;
  HANDLE pipe = CreateNamedPipeW(
      name.c_str(),
      PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | (is_first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0),
      PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, pipe_buffer_size,
      pipe_buffer_size, 0, &security);
  LocalFree(security.lpSecurityDescriptor);
  return win32::Handle(pipe == INVALID_HANDLE_VALUE ? nullptr : pipe);
}

win32::Handle new_event() {
  return win32::Handle(CreateEventW(nullptr, TRUE, FALSE, nullptr));
}

bool is_signalled(const win32::Handle& event) {
  return WaitForSingleObject(event.get(), 0) == WAIT_OBJECT_0;
}

// One overlapped read, write or connect, which is over when finish() returns.
class PipeOperation {
 public:
  PipeOperation() { overlapped_.hEvent = done_.get(); }
  OVERLAPPED* overlapped() { return &overlapped_; }
  DWORD bytes() const { return bytes_; }

  // `completed` is what the call that began the operation returned. The result is a Windows error code, and
  // ERROR_OPERATION_ABORTED after `timeout` or once `cancelled` is signalled.
  DWORD finish(BOOL completed, HANDLE pipe, const win32::Handle& cancelled, DWORD timeout) {
    if (!completed) {
      if (const DWORD code = GetLastError(); code != ERROR_IO_PENDING) return code;
      const std::array<HANDLE, 2> events{done_.get(), cancelled.get()};
      if (WaitForMultipleObjects(2, events.data(), FALSE, timeout) != WAIT_OBJECT_0)
        CancelIoEx(pipe, &overlapped_);
    }
    return GetOverlappedResult(pipe, &overlapped_, &bytes_, TRUE) ? ERROR_SUCCESS : GetLastError();
  }

 private:
  win32::Handle done_ = new_event();
  OVERLAPPED overlapped_{};
  DWORD bytes_ = 0;
};

}  // namespace

struct LocalSocket::State {
  explicit State(win32::Handle connected) : pipe(std::move(connected)) {}
  win32::Handle pipe;
  win32::Handle cancelled = new_event();
};

LocalSocket::LocalSocket(std::unique_ptr<State> state) : state_(std::move(state)) {}
LocalSocket::LocalSocket(LocalSocket&&) noexcept = default;
LocalSocket& LocalSocket::operator=(LocalSocket&&) noexcept = default;
LocalSocket::~LocalSocket() = default;

std::optional<LocalSocket> LocalSocket::connect(const Path& address) {
  constexpr DWORD busy_patience = 15'000;  // milliseconds
  const std::wstring name = pipe_name(address);
  for (;;) {
    win32::Handle pipe(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                                   FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION,
                                   nullptr));
    if (pipe.get() != INVALID_HANDLE_VALUE) {
      if (!is_owned_by_this_user(pipe.get())) return std::nullopt;
      return LocalSocket(std::make_unique<State>(std::move(pipe)));
    }
    // Another client has taken the waiting instance, and the listener is about to make the next.
    if (GetLastError() != ERROR_PIPE_BUSY || !WaitNamedPipeW(name.c_str(), busy_patience))
      return std::nullopt;
  }
}

bool LocalSocket::send(std::string_view bytes) {
  HANDLE pipe = state_->pipe.get();
  while (!bytes.empty() && !is_signalled(state_->cancelled)) {
    PipeOperation write;
    const BOOL done =
        WriteFile(pipe, bytes.data(), static_cast<DWORD>(bytes.size()), nullptr, write.overlapped());
    if (write.finish(done, pipe, state_->cancelled, INFINITE) != ERROR_SUCCESS) break;
    bytes.remove_prefix(write.bytes());
  }
  return bytes.empty();
}

std::optional<std::string> LocalSocket::receive(std::chrono::milliseconds timeout) {
  HANDLE pipe = state_->pipe.get();
  std::array<char, 16384> buffer;
  PipeOperation read;
  const BOOL done =
      ReadFile(pipe, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr, read.overlapped());
  const DWORD code = read.finish(done, pipe, state_->cancelled, static_cast<DWORD>(timeout.count()));
  if (is_signalled(state_->cancelled) || (code != ERROR_SUCCESS && code != ERROR_OPERATION_ABORTED))
    return std::nullopt;
  return std::string(buffer.data(), read.bytes());
}

void LocalSocket::cancel() {
  SetEvent(state_->cancelled.get());
}

struct LocalListener::State {
  std::wstring name;
  win32::Handle waiting;  // the instance that the next client gets
  win32::Handle cancelled = new_event();
};

LocalListener::LocalListener(const Path& address) : state_(std::make_unique<State>()) {
  state_->name = pipe_name(address);
  state_->waiting = new_pipe_instance(state_->name, true);
  if (!state_->waiting) throw Error(fmt::format("cannot listen at {}", address), win32::error_text());
}

LocalListener::~LocalListener() = default;

std::optional<LocalSocket> LocalListener::accept(std::chrono::milliseconds timeout) {
  HANDLE pipe = state_->waiting.get();
  PipeOperation connect;
  const DWORD code = connect.finish(ConnectNamedPipe(pipe, connect.overlapped()), pipe, state_->cancelled,
                                    static_cast<DWORD>(timeout.count()));
  // Any other failure means that a client came before the call, and it may have gone again.
  if (code == ERROR_OPERATION_ABORTED || is_signalled(state_->cancelled)) return std::nullopt;
  win32::Handle connected = std::exchange(state_->waiting, new_pipe_instance(state_->name, false));
  return LocalSocket(std::make_unique<LocalSocket::State>(std::move(connected)));
}

void LocalListener::cancel() {
  SetEvent(state_->cancelled.get());
}

}  // namespace gpuwheel
