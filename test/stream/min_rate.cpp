#include <tickwheel/timed_stream.hpp>

#include "support/busy_context.hpp"
#include "support/local_pair.hpp"

#include <limits>

BOOST_AUTO_TEST_SUITE(min_rate_tests)

namespace {

const error_code too_slow = error::too_slow;

struct metered : busy_context {
  metered() { join_sockets(stream.next_layer(), peer); }

  /// Reads `size` bytes at a time, until that fails.
  void keep_reading(std::size_t size) {
    stream.async_read_some(asio::buffer(data, size), [this, size](error_code ec, std::size_t got) {
      transferred += got;
      if (!note_failure(ec)) keep_reading(size);
    });
  }

  void keep_writing(std::size_t size) {
    stream.async_write_some(asio::buffer(data, size), [this, size](error_code ec, std::size_t put) {
      transferred += put;
      if (!note_failure(ec)) keep_writing(size);
    });
  }

  bool note_failure(const error_code& ec) {
    if (!ec) return false;
    failures.push_back(ec);
    failed_at.push_back(elapsed_ms());
    return true;
  }

  void send(std::size_t size) { asio::write(peer, asio::buffer(peers_data, size)); }

  void take_up_to(std::size_t size) {
    asio::read(peer, asio::buffer(peers_data, std::min(size, peer.available())));
  }

  /// Lets time pass with no stall, however long it is.
  void wait(milliseconds time) { run_virtual_for(io, time); }

  std::vector<char> data = std::vector<char>(65536);
  std::vector<char> peers_data = data;
  std::size_t transferred = 0;
  codes failures;
  numbers failed_at;
  local_socket peer{io};
  timed_stream<local_socket> stream{asio::make_strand(io)};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rates, metered)

BOOST_AUTO_TEST_CASE(a_silent_peer_gets_the_grace) {
  stream.set_min_read_rate({.bytes_per_second = 240, .grace = 5s});
  keep_reading(100);
  run();
  CHECK_EACH(failures, codes{too_slow});
  CHECK_EACH(failed_at, numbers{5000});
  BOOST_CHECK(too_slow == sys::errc::timed_out);
  BOOST_TEST(too_slow.message() == "the peer fell below the stream's minimum data rate");
  BOOST_TEST(stream.next_layer().is_open());
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(each_byte_of_a_trickle_earns_only_its_share) {
  for (const std::size_t buffer_size : {1U, 100U}) {
    metered each;
    each.stream.set_min_read_rate({.bytes_per_second = 10, .grace = 1s});
    each.keep_reading(buffer_size);
    for (int i = 0; i < 4; ++i) {
      each.wait(500ms);
      each.send(1);
    }
    CHECK_EACH(each.failures, codes{too_slow});
    CHECK_EACH(each.failed_at, numbers{1200});
  }
}

BOOST_AUTO_TEST_CASE(an_honest_upload_may_take_any_time) {
  stream.set_min_read_rate({.bytes_per_second = 100, .grace = 1s});
  keep_reading(4096);
  for (int i = 0; i < 200; ++i) {
    wait(900ms);
    send(100);
  }
  run();
  BOOST_TEST(transferred == 20'000U);
  CHECK_EACH(failed_at, numbers{201'000});
}

BOOST_AUTO_TEST_CASE(time_with_nothing_pending_does_not_count) {
  stream.set_min_read_rate({.bytes_per_second = 10, .grace = 1s});
  advance(1h);
  stream.async_read_some(asio::buffer(data), asio::detached);
  wait(400ms);
  send(1);
  poll();
  advance(1h);
  keep_reading(100);
  run();
  CHECK_EACH(failed_at, numbers{7'201'100});
}

BOOST_AUTO_TEST_CASE(setting_it_again_starts_afresh_and_zero_is_off) {
  stream.set_min_read_rate({.bytes_per_second = 1, .grace = 1s});
  keep_reading(100);
  send(1000);
  wait(10s);
  stream.set_min_read_rate({.bytes_per_second = 1, .grace = 2s});
  run();
  CHECK_EACH(failed_at, numbers{12'000});

  // The verdict stands, even with data waiting.
  send(5);
  keep_reading(100);
  poll();
  CHECK_EACH(failures, (codes{too_slow, too_slow}));
  stream.set_min_read_rate({});
  keep_reading(100);
  wait(24h);
  BOOST_TEST(transferred == 1005U);
  BOOST_TEST(failures.size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_earliest_limit_wins_and_is_named) {
  const auto outcome = [](milliseconds deadline, milliseconds idle, milliseconds grace) {
    metered each;
    each.stream.expires_after(deadline);
    each.stream.set_read_idle(idle);
    each.stream.set_min_read_rate({.bytes_per_second = 1, .grace = grace});
    each.keep_reading(100);
    each.poll();
    each.advance(1h);
    return each.failures.at(0);
  };
  CHECK_EACH((codes{outcome(1s, 2s, 3s), outcome(3s, 1s, 2s), outcome(2s, 3s, 1s)}),
             (codes{error::timeout, error::idle, too_slow}));
}

BOOST_AUTO_TEST_CASE(the_directions_are_separate) {
  stream.set_min_write_rate({.bytes_per_second = 1, .grace = 1s});
  keep_reading(100);
  wait(1h);
  stream.set_min_read_rate({.bytes_per_second = 1, .grace = 1s});
  stream.async_write_some(asio::buffer(data, 1000), asio::detached);
  run();
  CHECK_EACH(failed_at, numbers{3'601'000});
}

BOOST_AUTO_TEST_CASE(a_server_that_reads_slowly_does_not_blame_its_peer) {
  stream.set_min_read_rate({.bytes_per_second = 10'000, .grace = 100ms});
  send(3000);
  keep_reading(10);
  run_busy(5s);
  BOOST_TEST(transferred == 3000U);
  // The bytes earn 400 ms with the grace, and those begin only when there is nothing left to read.
  BOOST_TEST_REQUIRE(failed_at.size() == 1U);
  BOOST_TEST(failed_at[0] >= 3400);
}

BOOST_AUTO_TEST_CASE(a_server_that_writes_slowly_does_not_blame_its_peer) {
  stream.set_min_write_rate({.bytes_per_second = 10'000, .grace = 100ms});
  keep_writing(10);
  run_busy(5s, [&] { take_up_to(1000); });
  BOOST_TEST(failures.empty());
  BOOST_TEST(transferred >= 1000U);
}

BOOST_AUTO_TEST_CASE(on_a_busy_loop_a_peer_just_above_the_rate_survives) {
  stream.set_min_read_rate({.bytes_per_second = 1000, .grace = 100ms});
  keep_reading(4096);
  run_busy(20s, [&] { send(11); });
  BOOST_TEST(failures.empty());
  BOOST_TEST(transferred >= 21'900U);
}

BOOST_AUTO_TEST_CASE(on_a_busy_loop_a_byte_in_every_pass_is_still_too_slow) {
  stream.set_min_read_rate({.bytes_per_second = 200, .grace = 1s});
  keep_reading(4096);
  run_busy(3s, [&] { send(1); });
  CHECK_EACH(failures, codes{too_slow});
  // At half the rate, the grace lasts twice its length.
  BOOST_CHECK(failed_at.at(0) >= 2000 && failed_at.at(0) <= 2000 + (10 * pass_time.count()));
}

BOOST_AUTO_TEST_CASE(a_stall_costs_an_eighth_of_the_grace) {
  stream.set_min_read_rate({.bytes_per_second = 10, .grace = 8s});
  send(1);
  keep_reading(100);
  advance(1h);
  run();
  CHECK_EACH(failed_at, numbers{3'600'000 + 7100});
}

// These need a kernel that tells what is in its queue.
#if defined(__linux__)
BOOST_AUTO_TEST_CASE(bytes_in_our_own_send_queue_earn_nothing) {
  stream.set_min_write_rate({.bytes_per_second = 240, .grace = 5s});
  keep_writing(65536);
  run();
  BOOST_TEST(transferred >= 65536U);
  CHECK_EACH(failures, codes{too_slow});
  CHECK_EACH(failed_at, numbers{5000});
}

BOOST_AUTO_TEST_CASE(a_reader_survives_above_the_rate_and_not_below_it) {
  for (const std::size_t each_second : {8192U, 1024U}) {
    metered each;
    each.stream.set_min_write_rate({.bytes_per_second = 4096, .grace = 5s});
    each.keep_writing(1024);
    for (int i = 0; i < 100; ++i) {
      each.wait(1s);
      each.take_up_to(each_second);
    }
    CHECK_EACH(each.failures, each_second > 4096 ? codes{} : codes{too_slow});
  }
}
#endif

BOOST_AUTO_TEST_CASE(extreme_rates_saturate) {
  stream.set_min_read_rate({.bytes_per_second = 1e-300, .grace = std::chrono::hours::max()});
  send(1);
  keep_reading(100);
  wait(24h);
  BOOST_TEST(failures.empty());
  stream.set_min_read_rate({.bytes_per_second = 1e300, .grace = 0s});
  run();
  CHECK_EACH(failed_at, numbers{86'400'001});
}

BOOST_AUTO_TEST_CASE(a_value_out_of_range_is_named_and_changes_nothing) {
  using real = std::numeric_limits<double>;
  stream.set_min_read_rate({.bytes_per_second = 1, .grace = 1s});
  for (const double bad : {-1.0, real::infinity(), real::quiet_NaN()}) {
    CHECK_THROWS_WITH(stream.set_min_read_rate({.bytes_per_second = bad}), std::invalid_argument,
                      "min_rate::bytes_per_second is ");
  }
  CHECK_THROWS_WITH(stream.set_min_write_rate({.bytes_per_second = 1, .grace = -1s}),
                    std::invalid_argument, "min_rate::grace is -1 s");
  keep_reading(100);
  run();
  CHECK_EACH(failed_at, numbers{1000});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
