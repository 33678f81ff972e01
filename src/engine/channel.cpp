#include "engine/channel.h"

#include "base/error.h"
#include "base/units.h"

namespace gpuwheel::engine {
namespace {

constexpr std::size_t longest_message = 16 * mib;
constexpr std::chrono::seconds idle_tick(1);

}  // namespace

void Channel::send(const Value& message) {
  const std::string line = to_compact_json(message) + "\n";
  const std::scoped_lock lock(sending_);
  socket_.send(line);
}

std::optional<Value> Channel::receive(std::chrono::milliseconds timeout) {
  std::size_t end = 0;
  while (!closed_ && (end = received_.find('\n')) == std::string::npos) {
    const std::optional<std::string> bytes = socket_.receive(timeout);
    if (bytes && bytes->empty()) return std::nullopt;
    closed_ = !bytes || received_.size() > longest_message;
    received_ += bytes.value_or("");
  }
  if (closed_) return std::nullopt;
  const std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  try {
    return parse_json(line, "a message");
  } catch (const Error&) {
    closed_ = true;
    return std::nullopt;
  }
}

ChannelServer::ChannelServer(const Path& parent) {
  try {
    listen_in(folder_.emplace(parent).path());
  } catch (const Error&) {
    listen_in(folder_.emplace().path());
  }
}

ChannelServer::~ChannelServer() {
  closing_ = true;
  listener_->cancel();
  if (acceptor_.joinable()) acceptor_.join();
  // First, so that a client whose channel closes does not find this server again.
  listener_.reset();
  {
    const std::scoped_lock lock(mutex_);
    for (Client& client : clients_)
      if (client.channel) client.channel->close();
  }
  for (Client& client : clients_) client.thread.join();
}

void ChannelServer::listen_in(const Path& folder) {
  address_ = std::filesystem::absolute(folder) / "socket";
  listener_.emplace(address_);
}

void ChannelServer::start(Handlers handlers) {
  handlers_ = std::move(handlers);
  acceptor_ = std::thread([this] { accept_clients(); });
}

void ChannelServer::accept_clients() {
  while (!closing_) {
    std::optional<LocalSocket> socket = listener_->accept(handlers_.tick ? handlers_.tick() : idle_tick);
    const std::scoped_lock lock(mutex_);
    clients_.remove_if([](Client& client) {
      if (!client.channel) client.thread.join();
      return !client.channel;
    });
    if (!socket) continue;
    Client& client = clients_.emplace_back(std::move(*socket));
    client.thread = std::thread([this, &client] { serve(client); });
  }
}

void ChannelServer::serve(Client& client) {
  handlers_.serve(*client.channel);
  const std::scoped_lock lock(mutex_);
  client.channel.reset();
}

}  // namespace gpuwheel::engine
