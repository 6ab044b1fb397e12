// The WebSocket example's server, against a client that is played by hand over TCP.

#include "../examples/websocket/keep_alive.hpp"

#include "support/small_tcp.hpp"

BOOST_AUTO_TEST_SUITE(keep_alive_tests)

namespace {

const std::string ping_frame("\x89\x00", 2);
const std::string going_away_frame("\x88\x02\x03\xe9");

struct served : virtual_context {
  served() {
#if defined(__linux__)
    auto [ours, theirs] = small_tcp_pair(ex, 32768);
#else
    auto [ours, theirs] = socket_pair(ex);
#endif
    client = std::move(theirs);
    peer = std::make_shared<example::connection>(std::move(ours));
    asio::co_spawn(io, example::serve(peer, reaper),
                   [this](const std::exception_ptr& e, int count) {
                     rethrow(e);
                     messages = count;
                   });
    send(
        "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: upgrade\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n");
    while (!peer->watch.active()) BOOST_TEST_REQUIRE(io.run_one_for(20s) == 1U);
    std::string response;
    asio::read_until(client, asio::dynamic_buffer(response), "\r\n\r\n");
  }

  [[nodiscard]] tcp::socket& socket() const { return peer->ws.next_layer().next_layer(); }

  void send(std::string_view bytes) {
    asio::write(client, asio::buffer(bytes));
    socket().wait(tcp::socket::wait_read);
  }

  /// The header of a binary frame, with a mask of zeros.
  void send_header(std::uint16_t size) {
    std::string header = size < 126 ? std::string{'\x82', static_cast<char>(0x80U | size)}
                                    : std::string{'\x82', '\xfe', static_cast<char>(size >> 8U),
                                                  static_cast<char>(size)};
    send(header.append(4, '\0'));
  }

#if defined(__linux__)
  /// Starts to send a message in one frame, which no ping can pass, and fills the client's buffer.
  void push(std::size_t size) {
    pushed.assign(size, 'x');
    peer->ws.auto_fragment(false);
    peer->ws.async_write(asio::buffer(pushed), note(writes));
    // A delayed acknowledgement would look like progress, at whatever virtual time it came.
    const int handle = socket().native_handle();
    do {
      poll();
      let_kernel_deliver(socket(), client);
    } while (io.poll() != 0 ||
             detail::platform::unsent_bytes(handle) != detail::platform::held_back_bytes(handle));
  }
#endif

  void wait(milliseconds time) { run_virtual_for(io, time); }

  std::string receive(std::size_t size) {
    std::string bytes(size, ' ');
    asio::read(client, asio::buffer(bytes));
    return bytes;
  }

  std::string pushed;
  codes writes;
  std::optional<int> messages;  // Once the server has ended.
  idle_reaper reaper{io, {.reader_idle = 1s, .warnings = 1}};
  tcp::socket client{io};
  std::shared_ptr<example::connection> peer;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(clients, served)

BOOST_AUTO_TEST_CASE(a_dead_peer_gets_a_ping_and_a_close_frame_and_is_dropped_on_time) {
  wait(1s);
  BOOST_TEST(receive(2) == ping_frame);
  wait(999ms);
  BOOST_TEST(client.available() == 0U);
  wait(1ms);
  BOOST_TEST(receive(4) == going_away_frame);
  run();
  BOOST_TEST(elapsed_ms() == 7000);
  BOOST_TEST(!socket().is_open());
  BOOST_TEST(messages.value_or(-1) == 0);
  BOOST_TEST(peer.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_peer_that_answers_its_pings_is_kept) {
  for (int i = 0; i < 5; ++i) {
    wait(1s);
    BOOST_TEST(receive(2) == ping_frame);
    send({"\x8a\x80\0\0\0\0", 6});
  }
  BOOST_TEST(peer->watch.active());
}

BOOST_AUTO_TEST_CASE(a_peer_that_is_sending_one_large_frame_is_kept) {
  send_header(60'000);
  for (int i = 0; i < 60; ++i) {
    wait(200ms);
    send(std::string(1000, 'x'));
  }
  poll();
  BOOST_TEST(client.available() == 0U);
  run();
  BOOST_TEST(messages.value_or(-1) == 1);
}

#if defined(__linux__)
BOOST_AUTO_TEST_CASE(a_peer_that_is_reading_a_large_message_is_kept) {
  push(3'000'000);
  std::string received;
  while (writes.empty()) {
    wait(50ms);
    take_from(socket(), client, 10'000, received);
  }
  CHECK_EACH(writes, codes{ok});
  BOOST_TEST(elapsed_ms() >= 10'000);
  BOOST_TEST(peer->watch.active());
}

BOOST_AUTO_TEST_CASE(a_ping_that_waits_behind_a_message_is_not_followed_by_another) {
  push(1'000'000);
  for (int i = 0; i < 5; ++i) {
    wait(1300ms);
    BOOST_TEST(peer->pinging);
    send_header(0);
  }
  std::string received;
  while (peer->pinging) {
    poll();
    take_from(socket(), client, pushed.size(), received);
  }
  CHECK_EACH(writes, codes{ok});
  BOOST_TEST(std::ranges::count(received, ping_frame[0]) == 1);
  BOOST_TEST(peer->watch.active());
}

BOOST_AUTO_TEST_CASE(a_peer_that_freezes_during_a_message_is_dropped_on_time) {
  push(1'000'000);
  run();
  // The filling of its buffer is dated from the sample that finds it, an eighth of a limit later.
  BOOST_CHECK(elapsed_ms() >= 7000 && elapsed_ms() <= 7130);
  BOOST_TEST((writes.size() == 1 && writes[0] != ok));
  BOOST_TEST(!socket().is_open());
  BOOST_TEST(peer.use_count() == 1);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
