#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "platform/local_socket.h"

namespace gpuwheel {
namespace {

class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int number) : number_(number) {}
  OwnedDescriptor(const OwnedDescriptor&) = delete;
  OwnedDescriptor& operator=(const OwnedDescriptor&) = delete;
  ~OwnedDescriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

int new_socket() {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

// Calls bind() or connect(). A socket's path may have 107 bytes, so the call reaches the folder through a
// descriptor, whatever the folder's own path.
bool call_with_address(int (*call)(int, const sockaddr*, socklen_t), int socket, const Path& address) {
  const OwnedDescriptor folder(open(address.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string path = fmt::format("/proc/self/fd/{}/{}", folder.get(), address.filename());
  sockaddr_un name{};
  name.sun_family = AF_UNIX;
  path.copy(name.sun_path, sizeof name.sun_path - 1);
  return folder.get() >= 0 && call(socket, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0;
}

bool peer_is_this_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

}  // namespace

struct LocalSocket::State {
  explicit State(int number) : socket(number) {}
  OwnedDescriptor socket;
};

LocalSocket::LocalSocket(std::unique_ptr<State> state) : state_(std::move(state)) {}
LocalSocket::LocalSocket(LocalSocket&&) noexcept = default;
LocalSocket& LocalSocket::operator=(LocalSocket&&) noexcept = default;
LocalSocket::~LocalSocket() = default;

std::optional<LocalSocket> LocalSocket::connect(const Path& address) {
  auto state = std::make_unique<State>(new_socket());
  const int socket = state->socket.get();
  if (!call_with_address(::connect, socket, address) || !peer_is_this_user(socket)) return std::nullopt;
  return LocalSocket(std::move(state));
}

bool LocalSocket::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(state_->socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

std::optional<std::string> LocalSocket::receive(std::chrono::milliseconds timeout) {
  pollfd watched{state_->socket.get(), POLLIN, 0};
  if (poll(&watched, 1, static_cast<int>(timeout.count())) <= 0) return "";
  std::array<char, 16384> buffer;
  const ssize_t count = recv(watched.fd, buffer.data(), buffer.size(), 0);
  if (count <= 0) return std::nullopt;
  return std::string(buffer.data(), count);
}

void LocalSocket::cancel() {
  shutdown(state_->socket.get(), SHUT_RDWR);
}

struct LocalListener::State {
  Path address;
  OwnedDescriptor socket{new_socket()};
  OwnedDescriptor cancelled{eventfd(0, EFD_CLOEXEC)};
};

LocalListener::LocalListener(const Path& address) : state_(std::make_unique<State>()) {
  state_->address = address;
  const int socket = state_->socket.get();
  // No process can connect before listen(), so the file is private in time.
  if (!call_with_address(bind, socket, address) || chmod(address.c_str(), S_IRUSR | S_IWUSR) != 0 ||
      listen(socket, SOMAXCONN) != 0)
    throw Error(fmt::format("cannot listen at {}", address), std::generic_category().message(errno));
}

LocalListener::~LocalListener() {
  unlink(state_->address.c_str());
}

std::optional<LocalSocket> LocalListener::accept(std::chrono::milliseconds timeout) {
  std::array<pollfd, 2> watched{{{state_->socket.get(), POLLIN, 0}, {state_->cancelled.get(), POLLIN, 0}}};
  if (poll(watched.data(), watched.size(), static_cast<int>(timeout.count())) <= 0 || watched[1].revents != 0)
    return std::nullopt;
  auto state = std::make_unique<LocalSocket::State>(accept4(watched[0].fd, nullptr, nullptr, SOCK_CLOEXEC));
  if (!peer_is_this_user(state->socket.get())) return std::nullopt;
  return LocalSocket(std::move(state));
}

void LocalListener::cancel() {
  eventfd_write(state_->cancelled.get(), 1);
}

}  // namespace gpuwheel
