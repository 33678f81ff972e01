// Real sockets within one process. A client's `check` runs only while the client waits, so each test ends a
// wait from there.
#include "engine/client.h"

#include <gtest/gtest.h>

#include "engine/run_link.h"
#include "io/text_file.h"

namespace gpuwheel::engine {
namespace {

TEST(EngineClient, TakesOverAsCoordinatorWhenTheFirstEnds) {
  const TemporaryFolder folder;
  std::optional<Client> first(std::in_place, folder.path(), Limits{gib, 1}, [] {});
  first->add_job({.memory = mib});
  first->wait_for_turn();
  const Path first_address = coordinator_address(folder.path());

  Client second(folder.path(), {gib, 1}, [&] { first.reset(); });
  second.add_job({.memory = mib});
  second.wait_for_turn();
  EXPECT_FALSE(first.has_value());
  second.wait_for_key("answered by the second's own coordinator");
  EXPECT_NE(coordinator_address(folder.path()), first_address);
  EXPECT_EQ(second.problem(), "");
}

TEST(EngineClient, GrantsItselfEverythingWhereItCannotMeetOthers) {
  const TemporaryFolder folder;
  write_file(folder.path() / "file", "");
  Client client(folder.path() / "file" / "below", {}, [] {});
  EXPECT_TRUE(client.wait_for_key("k"));
  client.add_job({.memory = mib});
  EXPECT_EQ(client.wait_for_turn().state, Job::State::running);
  EXPECT_NE(client.problem(), "");
}

TEST(EngineRunLink, TellsTheRunWhatRunsAndNoticesItsEnd) {
  const TemporaryFolder folder;
  std::atomic<std::int64_t> received = 0;
  std::optional<RunServer> server(
      std::in_place, folder.path(), nullptr,
      [&](std::uint32_t group, const Value& event) { received = group * event["n"].integer(); });
  const Path address = server->address();
  const std::unique_ptr<RunLink> link = RunLink::connect(address, 3);
  ASSERT_NE(link, nullptr);
  link->send_running("k.cu");
  EXPECT_EQ(server->running(3), Strings{"k.cu"});
  EXPECT_EQ(server->running(2), Strings());
  link->send_event(Value::table({{"n", 5}}));
  EXPECT_EQ(received, 15);
  EXPECT_EQ(server->running(3), Strings());

  server.reset();
  EXPECT_THROW(link->send_running("k.cu"), RunEnded);
  EXPECT_EQ(RunLink::connect(address, 3), nullptr);
}

TEST(EngineChannel, CarriesALongMessageAtALongAddressAndClosesOnNonsense) {
  const TemporaryFolder folder;
  ChannelServer server(folder.path() / std::string(120, 'x'));
  server.start({[](Channel& channel) {
    while (!channel.is_closed())
      if (const auto message = channel.receive(std::chrono::minutes(1))) channel.send(*message);
  }});
  Channel channel(LocalSocket::connect(server.address()).value());
  const std::string text(300'000, 'y');
  channel.send(Value::table({{"text", text}}));
  EXPECT_EQ(channel.receive(std::chrono::minutes(1)).value()["text"].text(), text);

  LocalSocket socket = LocalSocket::connect(server.address()).value();
  socket.send("no JSON\n");
  EXPECT_EQ(socket.receive(std::chrono::minutes(1)), std::nullopt);
}

}  // namespace
}  // namespace gpuwheel::engine
