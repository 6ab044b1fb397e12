// What counts as the peer's progress: for the idle limits, for a rate that is set again, and for a
// watch.

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timed_stream.hpp>

#include "support/busy_context.hpp"
#include "support/local_pair.hpp"
#include "support/model_socket.hpp"

BOOST_AUTO_TEST_SUITE(peer_progress_tests)

namespace {

struct modelled : busy_context {
  model_socket& socket() { return stream->next_layer(); }

  void read() { stream->async_read_some(asio::buffer(data), note(reads)); }

  void write(std::size_t size) {
    asio::async_write(*stream, asio::buffer(data, size), note(writes));
  }

  /// Calls `step` every 100 ms.
  void repeat(int times, const std::function<void()>& step) {
    for (int i = 0; i < times; ++i) {
      step();
      socket().poll();
      run_virtual_for(io, 100ms);
    }
  }

  /// Feeds a new watch, which ends at its first event.
  void start_watch(const reaper_limits& limits) {
    reaper.set_limits(limits);
    watch = reaper.watch([this](idle_event) {
      events.push_back(elapsed_ms());
      watch.reset();
    });
    stream->touch_on_progress(watch);
  }

  std::vector<char> data = std::vector<char>(std::size_t{1} << 23U);
  codes reads;
  codes writes;
  numbers events;
  idle_reaper reaper{io, {}};
  idle_watch watch;
  std::optional<timed_stream<model_socket>> stream{
      std::in_place, ex, kernel_buffers{.send = 1'000'000, .receive = 100'000, .step = 20'000}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(progress, modelled)

BOOST_AUTO_TEST_CASE(writes_that_reach_only_our_own_queue_renew_no_limit) {
  stream->set_idle(1s);
  read();
  // The peer's buffer is full after the tenth write.
  repeat(18, [&] { write(10'000); });
  BOOST_TEST(reads.empty());
  repeat(4, [&] { write(10'000); });
  CHECK_EACH(reads, codes{error::idle});
}

BOOST_AUTO_TEST_CASE(nor_do_they_when_each_is_still_pending_at_the_sample) {
  stream->set_idle(1s);
  read();
  const std::function<void(error_code, std::size_t)> publish = [&](error_code, std::size_t) {
    if (reads.empty()) stream->async_write_some(asio::buffer(data, 2000), publish);
  };
  publish(ok, 0);
  run_busy(2s);
  CHECK_EACH(reads, codes{error::idle});
}

BOOST_AUTO_TEST_CASE(a_queue_that_grows_renews_the_limit_while_the_peer_takes_any) {
  stream->set_idle(1s);
  read();
  repeat(100, [&] {
    write(10'000);
    socket().outgoing.take(4000);
  });
  BOOST_TEST(reads.empty());
}

#if defined(__linux__)
BOOST_AUTO_TEST_CASE(so_does_that_of_a_local_socket_which_counts_its_overhead) {
  local_socket peer(io);
  timed_stream<local_socket> local(io);
  join_sockets(local.next_layer(), peer);
  local.set_idle(1s);
  local.async_read_some(asio::buffer(data), note(reads));
  const auto publish = [&] {
    for (int i = 0; i < 2; ++i) {
      local.async_write_some(asio::buffer(data, 1), note(writes));
      poll();
    }
  };
  repeat(50, [&] {
    publish();
    peer.receive(asio::buffer(data, 1));
  });
  BOOST_TEST(reads.empty());
  repeat(13, publish);
  CHECK_EACH(reads, codes{error::idle});
}

BOOST_AUTO_TEST_CASE(a_local_peer_has_nothing_left_to_read_and_keeps_no_time) {
  local_socket peer(io);
  timed_stream<local_socket> local(io);
  join_sockets(local.next_layer(), peer);
  for (const std::size_t size : {std::size_t{10'000}, data.size()}) {
    local.set_min_write_rate({.bytes_per_second = 1000, .grace = 1s});
    asio::async_write(local, asio::buffer(data, size), note(writes));
    run();
    peer.receive(asio::buffer(data));
  }
  CHECK_EACH(writes, (codes{ok, error::too_slow}));
  BOOST_TEST(elapsed_ms() == 1000);
}
#endif

BOOST_AUTO_TEST_CASE(where_the_kernel_does_not_tell_a_completed_write_is_progress) {
  socket().tells_queue = false;
  stream->set_idle(1s);
  read();
  repeat(30, [&] { write(10'000); });
  run();
  CHECK_EACH(reads, codes{error::idle});
  BOOST_TEST(elapsed_ms() == 3900);
}

BOOST_AUTO_TEST_CASE(a_new_rate_leaves_the_peer_time_for_what_is_in_its_buffer) {
  write(500'000);
  run();
  stream->set_min_write_rate({.bytes_per_second = 1000, .grace = 1s});
  write(data.size());
  run();
  CHECK_EACH(writes, (codes{ok, error::too_slow}));
  BOOST_TEST(elapsed_ms() == 101'000);
}

BOOST_AUTO_TEST_CASE(but_a_large_fast_download_earns_no_more_than_one_step) {
  const min_rate rate{.bytes_per_second = detail::largest_window_step, .grace = 1s};
  stream->set_min_write_rate(rate);
  write(data.size());
  while (writes.empty() || socket().outgoing.received() != 0) {
    socket().outgoing.take(data.size());
    socket().poll();
    poll();
  }
  stream->set_min_write_rate(rate);
  write(data.size());
  run();
  CHECK_EACH(writes, (codes{ok, error::too_slow}));
  BOOST_TEST(elapsed_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(and_time_that_was_spent_is_not_given_again) {
  for (int i = 0; i < 2; ++i) {
    stream->set_min_write_rate({.bytes_per_second = 1000, .grace = 1s});
    if (i == 0) write(data.size());
    run_virtual_for(io, 60s);
  }
  CHECK_EACH(writes, codes{error::too_slow});
}

BOOST_AUTO_TEST_CASE(a_slow_server_does_not_blame_a_peer_whose_data_is_always_there) {
  stream->set_min_read_rate({.bytes_per_second = 10'000, .grace = 1s});
  const std::function<void(error_code, std::size_t)> next = [&](error_code ec, std::size_t) {
    if (ec) return reads.push_back(ec);
    socket().incoming.put(16);
    stream->async_read_some(asio::buffer(data), next);
  };
  next(ok, 0);
  run_busy(20s);
  BOOST_TEST(reads.empty());
}

BOOST_AUTO_TEST_CASE(ordinary_requests_ask_the_kernel_nothing) {
  stream->set_idle(30s);
  stream->set_write_idle(30s);
  start_watch({.reader_idle = 30s});
  const std::function<void(error_code, std::size_t)> serve = [&](error_code ec, std::size_t) {
    if (ec) return;
    writes.push_back(ec);
    stream->set_min_read_rate({.bytes_per_second = 240});
    stream->async_read_some(asio::buffer(data), [&](error_code, std::size_t) {
      stream->set_min_write_rate({.bytes_per_second = 240});
      stream->async_write_some(asio::buffer(data, 1000), serve);
    });
  };
  serve(ok, 0);
  run_busy(40s, [&] {
    if (elapsed_ms() % 100 == 0) socket().incoming.put(100);
    socket().outgoing.take(1000);
    socket().poll();
  });
  BOOST_TEST(writes.size() >= 399U);
  BOOST_TEST(socket().questions == 0);
}

BOOST_AUTO_TEST_CASE(bytes_from_the_peer_touch_the_watch_and_a_write_is_no_read) {
  start_watch({.reader_idle = 1s});
  asio::async_read(*stream, asio::buffer(data), note(reads));
  repeat(20, [&] { socket().incoming.put(1); });
  repeat(20, [&] { write(1); });
  CHECK_EACH(events, numbers{2900});
}

BOOST_AUTO_TEST_CASE(writes_touch_the_watch_only_while_the_peer_takes_them) {
  for (const bool read_pending : {true, false}) {
    modelled each;
    each.start_watch({.all_idle = 1s});
    if (read_pending) each.read();
    each.repeat(50, [&] {
      each.write(10'000);
      each.socket().outgoing.take(10'000);
    });
    // Its buffer is full a second later.
    each.repeat(50, [&] { each.write(10'000); });
    BOOST_TEST_REQUIRE(each.events.size() == 1U);
    BOOST_CHECK(each.events[0] >= 6900 && each.events[0] <= 7300);
  }
}

BOOST_AUTO_TEST_CASE(a_peer_that_makes_room_counts_as_heard) {
  for (const bool tells_queue : {true, false}) {
    modelled each;
    each.socket().tells_queue = tells_queue;
    each.start_watch({.reader_idle = 2s});
    each.write(data.size());
    each.repeat(100, [&] { each.socket().outgoing.take(50'000); });
    each.run();
    BOOST_TEST_REQUIRE(each.events.size() == 1U);
    BOOST_CHECK(each.events[0] >= 11'000 && each.events[0] <= 12'300);
  }
}

BOOST_AUTO_TEST_CASE(after_a_stall_the_queue_is_sampled_before_the_watch_is_judged) {
  start_watch({.reader_idle = 1s});
  write(data.size());
  run_virtual_for(io, 500ms);
  socket().outgoing.take(50'000);
  advance(10s);
  BOOST_TEST(events.empty());
}

BOOST_AUTO_TEST_CASE(a_download_saves_a_peer_from_eviction) {
  start_watch({.max_connections = 2});
  pass(1ms);
  const idle_watch silent = reaper.watch([&](idle_event) { events.push_back(-1); });
  write(data.size());
  repeat(20, [&] { socket().outgoing.take(10'000); });
  const idle_watch third = reaper.watch([](idle_event) {});
  poll();
  CHECK_EACH(events, numbers{-1});
}

BOOST_AUTO_TEST_CASE(the_stream_and_the_watch_may_move_and_the_stream_may_go_first) {
  start_watch({.reader_idle = 1s});
  std::optional moved_watch(std::move(watch));
  auto moved_stream = std::move(stream);
  stream.reset();
  pass(500ms);
  moved_stream->next_layer().incoming.put(1);
  moved_stream->async_read_some(asio::buffer(data), note(reads));
  poll();
  moved_stream.reset();
  watch = std::move(*moved_watch);
  moved_watch.reset();
  run();
  CHECK_EACH(events, numbers{1500});
}

BOOST_AUTO_TEST_CASE(the_watch_may_go_first_with_its_reaper_and_its_context) {
  {
    virtual_context other;
    idle_reaper its_reaper(other.io, {.reader_idle = 1s});
    idle_watch its_watch = its_reaper.watch(asio::make_strand(other.io), [](idle_event) {});
    stream->touch_on_progress(its_watch);
    write(data.size());
  }
  socket().incoming.put(1);
  read();
  // This returns, since the sampling stops.
  run();
  CHECK_EACH(reads, codes{ok});
}

BOOST_AUTO_TEST_CASE(an_empty_watch_takes_the_place_of_the_last) {
  start_watch({.reader_idle = 1s});
  idle_watch none;
  stream->touch_on_progress(none);
  asio::async_read(*stream, asio::buffer(data), note(reads));
  repeat(20, [&] { socket().incoming.put(1); });
  CHECK_EACH(events, numbers{1000});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
