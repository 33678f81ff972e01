// Byte streams between the processes of one user on one machine: a Unix socket, or a named pipe on Windows.
//
// An address is a path of any length in an existing folder. Windows makes no file there, and derives the
// pipe's name from the path. No other user can connect, and a listener of another user's is refused.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuwheel {

// One thread may send while another receives.
class LocalSocket {
 public:
  // Nothing when no process listens there.
  static std::optional<LocalSocket> connect(const Path& address);
  LocalSocket(LocalSocket&&) noexcept;
  LocalSocket& operator=(LocalSocket&&) noexcept;
  ~LocalSocket();

  // False when the other end has gone.
  bool send(std::string_view bytes);
  // Some bytes; empty after `timeout`; nothing when the other end has gone.
  std::optional<std::string> receive(std::chrono::milliseconds timeout);
  // From any thread: makes every present and later send() and receive() act as if the other end had gone.
  void cancel();

 private:
  friend class LocalListener;
  struct State;
  explicit LocalSocket(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

class LocalListener {
 public:
  // Throws when the address is taken, or its file system has no sockets.
  explicit LocalListener(const Path& address);
  LocalListener(const LocalListener&) = delete;
  LocalListener& operator=(const LocalListener&) = delete;
  ~LocalListener();

  // Nothing after `timeout` or cancel().
  std::optional<LocalSocket> accept(std::chrono::milliseconds timeout);
  // From any thread: ends the present accept() and all later ones.
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwheel
