// The logic of the example with a context on each core, on one virtual clock.

#include "../examples/per_core/server.hpp"

#include <tickwheel/virtual_clock.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(per_core_server_tests)

namespace {

/// "b" is a key of core 0, and "a" one of core 1.
struct two_core_server {
  tcp::socket connect() {
    tcp::acceptor acceptor(clients, {asio::ip::address_v4::loopback(), 0});
    tcp::socket client(clients);
    client.connect(acceptor.local_endpoint());
    server.adopt(tcp::socket(acceptor.accept(server.next_context())));
    pass(0s);
    return client;
  }

  void pass(nanoseconds time) { run_virtual_for(server.context(0), time); }

  /// Runs both cores until `client` has something to read, or its end. No virtual time passes.
  std::string ask(tcp::socket& client, const std::string& request) {
    asio::write(client, asio::buffer(request));
    const auto give_up = steady_clock::now() + 30s;
    while (client.available() == 0 && steady_clock::now() < give_up) pass(0s);
    std::string reply(client.available(), '\0');
    asio::read(client, asio::buffer(reply));
    return reply;
  }

  /// Runs until no connection is left, and returns how long that took.
  std::int64_t ms_until_all_closed() {
    const auto from = clock->now();
    run_virtual(server.context(0));
    return (clock->now() - from) / 1ms;
  }

  /// Both loops are blocked for so long.
  void stall(nanoseconds time) {
    asio::use_service<wheel_timer_service>(server.context(0)).advance(time);
    pass(0s);
  }

  std::shared_ptr<virtual_clock> clock = std::make_shared<virtual_clock>();
  asio::io_context clients;
  example::per_core::server server{{.idle = 8s, .lifetime = 20s, .grace = 4s}, clock};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_connection_moves_to_the_core_of_its_key_and_keeps_its_age,
                        two_core_server) {
  tcp::socket client = connect();
  BOOST_TEST(ask(client, "b\n") == "1 on core 0\n");
  pass(7s);
  BOOST_TEST(ask(client, "a\r\n") == "1 on core 1\n");
  pass(7s);
  BOOST_TEST(ask(client, "b\n") == "2 on core 0\n");
  BOOST_TEST(ms_until_all_closed() == 6000);
}

BOOST_FIXTURE_TEST_CASE(lag_refuses_requests_but_not_metrics_until_it_is_over, two_core_server) {
  tcp::socket client = connect();
  tcp::socket scraper = connect();
  stall(525ms);
  BOOST_TEST(ask(client, "a\n") == "busy\n");
  const std::string page = ask(scraper, "GET /metrics HTTP/1.1\r\n\r\n");
  BOOST_TEST(page.starts_with("HTTP/1.0 200 OK\r\n"));
  for (const std::string core : {"0", "1"}) {
    BOOST_TEST(page.find("tickwheel_lag_seconds{core=\"" + core + "\"} 0.5") != std::string::npos);
  }
  pass(1s);
  BOOST_TEST(ask(client, "a\n") == "1 on core 1\n");
  BOOST_TEST(ms_until_all_closed() == 8000);
}

BOOST_FIXTURE_TEST_CASE(strain_shortens_the_idle_limit, two_core_server) {
  const tcp::socket silent = connect();
  tcp::socket active = connect();
  pass(3s);
  BOOST_TEST(ask(active, "a\n") == "1 on core 1\n");
  stall(150ms);
  BOOST_TEST(ask(active, "a\n") == "2 on core 1\n");
  pass(100ms);
  active.close();
  BOOST_TEST(ms_until_all_closed() == 0);
}

BOOST_FIXTURE_TEST_CASE(a_drain_closes_the_quiet_first_and_leaves_housekeeping_pending,
                        two_core_server) {
  const tcp::socket quiet = connect();
  tcp::socket busy = connect();
  server.drain();
  for (const std::string key : {"a\n", "b\n", "a\n"}) {
    pass(1s);
    BOOST_TEST(ask(busy, key).find(" on core ") == 1U);
  }
  // Core 0 has only its monitor, its map and the drain's last call left.
  BOOST_TEST(asio::use_service<wheel_timer_service>(server.context(0)).stats().pending == 3U);
  BOOST_TEST(ms_until_all_closed() == 1000);
  for (const std::size_t core : {0U, 1U}) {
    server.context(core).poll();
    BOOST_TEST(server.context(core).stopped());
  }
}

BOOST_AUTO_TEST_SUITE_END()
