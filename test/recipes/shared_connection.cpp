// The recipe for many calls on one connection. The test plays the server, on loopback.

#include "../examples/recipes/shared_connection.hpp"

#include "support/fixture.hpp"
#include "support/local_pair.hpp"

#include <deque>
#include <thread>

BOOST_AUTO_TEST_SUITE(shared_connection_tests)

namespace {

struct connected : virtual_context {
  connected() { client->start(); }

  void call(const std::string& text, nanoseconds limit) {
    asio::co_spawn(io, client->call(text, limit),
                   [this](const std::exception_ptr& failure, const std::string& reply) {
                     if (failure) return failures.push_back(thrown_code(failure));
                     replies.push_back(reply);
                   });
  }

  std::string requests(std::size_t count) {
    std::string all;
    poll_until([&] {
      asio::read(server, asio::dynamic_buffer(all), asio::transfer_exactly(server.available()));
      return std::cmp_equal(std::ranges::count(all, '\n'), count);
    });
    return all;
  }

  void send(const std::string& lines) { asio::write(server, asio::buffer(lines)); }

  /// Loopback may take a moment of real time.
  void poll_until(const std::function<bool()>& done) {
    for (int tries = 0; poll(), !done(); ++tries) {
      BOOST_TEST_REQUIRE(tries < 10'000);
      std::this_thread::sleep_for(1ms);
    }
  }

  std::pair<tcp::socket, tcp::socket> sockets = socket_pair(ex);
  tcp::socket& server = sockets.second;
  std::shared_ptr<example::shared_connection> client =
      std::make_shared<example::shared_connection>(std::move(sockets.first));
  strings replies;
  codes failures;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(calls, connected)

BOOST_AUTO_TEST_CASE(replies_come_in_any_order_and_a_timeout_ends_only_its_own_call) {
  call("a", 1s);
  call("b", 2s);
  call("c", 2s);
  BOOST_TEST(requests(3) == "1 a\n2 b\n3 c\n");
  pass(999ms);
  BOOST_TEST(failures.empty());
  pass(1ms);
  CHECK_EACH(failures, codes{error::timeout});
  send("3 C\n1 late\nnoise\n2 ");
  poll_until([&] { return !replies.empty(); });
  send("B\n");
  poll_until([&] { return replies.size() == 2; });
  CHECK_EACH(replies, (strings{"C", "B"}));
}

// Windows delivers on loopback some time after the write.
#if !defined(_WIN32)
BOOST_AUTO_TEST_CASE(replies_that_lie_unread_during_a_stall_are_not_timeouts) {
  constexpr std::size_t count = 1000;
  for (std::size_t i = 0; i < count; ++i) call("echo", 1s);
  const std::string echoes = requests(count);
  call("unanswered", 1s);
  requests(1);
  // Asio takes 128 events in a pass, so behind these the replies stay unread for several.
  std::deque<local_socket> others;
  for (int i = 0; i < 200; ++i) {
    local_socket& first = others.emplace_back(io);
    join_sockets(first, others.emplace_back(io));
  }
  for (local_socket& other : others) other.async_wait(local_socket::wait_read, asio::detached);
  poll();
  asio::post(io, [&] {
    for (local_socket& other : others) other.send(asio::buffer("x", 1));
    send(echoes);
    wheel.advance(10s);
  });
  pass(1ms);
  BOOST_TEST(replies.size() == count);
  CHECK_EACH(failures, codes{error::timeout});
}
#endif

BOOST_AUTO_TEST_CASE(a_lost_connection_fails_every_call_and_leaves_nothing_pending) {
  call("before", 1h);
  requests(1);
  server.close();
  poll_until([&] { return !failures.empty(); });
  call("after", 1h);
  poll();
  CHECK_EACH(failures, codes(2, asio::error::not_connected));
  BOOST_TEST((pending() == 0 && client.use_count() == 1));
}

BOOST_AUTO_TEST_CASE(the_context_may_be_destroyed_with_a_call_waiting) {
  std::weak_ptr<example::shared_connection> witness;
  {
    connected other;
    other.call("never answered", 1h);
    other.requests(1);
    witness = other.client;
  }
  BOOST_TEST(witness.expired());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
