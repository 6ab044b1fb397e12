// Boost.MySQL and Boost.Redis on virtual time, against a listener that hangs up on everyone.

#include <boost/version.hpp>

#if BOOST_VERSION >= 108700

#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

#include <boost/mysql/connection_pool.hpp>
#include <boost/mysql/with_diagnostics.hpp>
#include <boost/redis/connection.hpp>
#include <boost/redis/src.hpp>

BOOST_AUTO_TEST_SUITE(database_clients_tests)

namespace {

struct rude_server : virtual_context {
  rude_server() { accept(); }

  void accept() {
    acceptor.async_accept([this](error_code ec, tcp::socket /*dropped*/) {
      if (ec) return;
      accepted_at.push_back(elapsed_ms());
      accept();
    });
  }

  /// Waits for the client's next connection, and lets it see the hang-up. Virtual time stands
  /// still.
  void await_connection() {
    const std::size_t before = accepted_at.size();
    io.restart();
    while (accepted_at.size() == before) BOOST_TEST_REQUIRE(io.run_one_for(20s) == 1U);
    while (io.run_one_for(200ms) != 0) {
    }
  }

  void expect_reconnections_every(std::chrono::hours pause) {
    await_connection();
    for (int i = 0; i < 2; ++i) {
      wheel.advance(pause);
      await_connection();
    }
    CHECK_EACH(accepted_at, (numbers{0, pause / 1ms, 2 * pause / 1ms}));
  }

  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  numbers accepted_at;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_mysql_pool_retries_on_virtual_time, rude_server) {
  namespace mysql = boost::mysql;
  mysql::pool_params params;
  params.server_address.emplace_host_and_port("127.0.0.1", acceptor.local_endpoint().port());
  params.ssl = mysql::ssl_mode::disable;
  params.retry_interval = 1h;
  mysql::connection_pool pool(io, std::move(params));
  pool.async_run(asio::detached);
  expect_reconnections_every(1h);

  // A token of ours takes the place of the default one, which is what adds the diagnostics.
  std::string reason;
  pool.async_get_connection(
      timeout(400ms, mysql::with_diagnostics([&](const std::exception_ptr& e, auto) {
                try {
                  rethrow(e);
                } catch (const mysql::error_with_diagnostics& failure) {
                  reason = failure.get_diagnostics().client_message();
                }
              })));
  run_virtual_for(io, 1s);
  BOOST_TEST(reason.starts_with("Last connection attempt failed"));
  pool.cancel();
  poll();
}

BOOST_FIXTURE_TEST_CASE(a_redis_connection_reconnects_on_virtual_time, rude_server) {
  namespace redis = boost::redis;
  redis::config config;
  config.addr = {"127.0.0.1", std::to_string(acceptor.local_endpoint().port())};
  config.reconnect_wait_interval = 2h;
  redis::connection connection(ex, redis::logger(redis::logger::level::disabled));
  connection.async_run(config, asio::detached);
  expect_reconnections_every(2h);
  connection.cancel();
  poll();
}

BOOST_AUTO_TEST_SUITE_END()

#endif
