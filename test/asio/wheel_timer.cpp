// What `wheel_timer` promises beyond `steady_timer`.

#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(wheel_timer_tests)

namespace {

using time_point = steady_clock::time_point;

struct timers : virtual_context {
  wheel_timer& add(clamped_duration delay) { return all.emplace_back(io, delay); }

  std::deque<wheel_timer> all;
  codes results;
  numbers times;
};

/// A wait that is due and queued on another context, where it has not yet started.
struct in_flight : timers {
  in_flight() {
    timer->async_wait(asio::bind_executor(asio::make_strand(other), note(results)));
    advance(1s);
  }

  void finish() {
    other.restart();
    other.poll();
  }

  asio::io_context other;
  std::optional<wheel_timer> timer{std::in_place, io, 1s};
};

awaitable<void> sleep_and_throw(wheel_timer& timer, const char* what) {
  co_await timer.async_wait(use_awaitable);
  throw std::runtime_error(what);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(fires_at_the_first_tick_that_is_not_early, timers) {
  for (const nanoseconds delay : {1ns, 1'000'000ns, 1'000'001ns, 511'999'999ns}) {
    add(delay).async_wait(note_time(times));
  }
  pass(600ms);
  CHECK_EACH(times, (numbers{1, 1, 2, 512}));
}

BOOST_FIXTURE_TEST_CASE(never_means_never, timers) {
  add(nanoseconds::max()).async_wait(note(results));
  add(std::chrono::hours::max()).async_wait(note(results));
  all.emplace_back(io, time_point::max()).async_wait(note(results));
  run();
  BOOST_TEST(elapsed_ms() == 0);
  advance(std::chrono::hours::max());
  BOOST_TEST(results.empty());
  BOOST_TEST(!io.stopped());
  all.clear();
  poll();
  CHECK_EACH(results, (codes{aborted, aborted, aborted}));
}

BOOST_FIXTURE_TEST_CASE(two_centuries_is_still_a_deadline, timers) {
  add(std::chrono::years(200)).async_wait(note_time(times));
  run();
  CHECK_EACH(times, numbers{std::chrono::years(200) / 1ms});
}

BOOST_FIXTURE_TEST_CASE(a_past_deadline_succeeds_promptly_but_not_inline, timers) {
  advance(1500us);
  asio::post(io, [&] {
    add(-1s).async_wait(note(results));
    add(0s).async_wait(note(results));
    add(std::chrono::hours::min()).async_wait(note(results));
    all.emplace_back(io, time_point::min()).async_wait(note(results));
    all.emplace_back(io).async_wait(note(results));
    BOOST_TEST(results.empty());
  });
  poll();
  CHECK_EACH(results, codes(5, ok));
}

BOOST_FIXTURE_TEST_CASE(a_past_deadline_waits_for_earlier_ticks, timers) {
  add(5ms).async_wait([&](error_code) { times.push_back(5); });
  wheel.advance(10ms);
  add(-2ms).async_wait([&](error_code) { times.push_back(8); });
  poll();
  CHECK_EACH(times, (numbers{5, 8}));
}

BOOST_FIXTURE_TEST_CASE(timers_rearmed_earlier_keep_tick_order_across_a_stall, timers) {
  for (const int delay : {9, 3, 6}) {
    wheel_timer& timer = add(1h);
    timer.async_wait(asio::detached);
    timer.expires_after(delay * 1ms);
    timer.async_wait([&, delay](error_code) { times.push_back(delay); });
  }
  wheel.advance(20ms);
  add(0s).async_wait([&](error_code) { times.push_back(20); });
  poll();
  CHECK_EACH(times, (numbers{3, 6, 9, 20}));
}

BOOST_AUTO_TEST_CASE(a_due_timer_can_be_stopped_by_the_one_before_it) {
  using target = std::optional<wheel_timer>;
  const std::vector<void (*)(target&)> ways{
      [](target& b) { BOOST_TEST(b->cancel() == 1U); },
      [](target& b) { BOOST_TEST(b->expires_after(1s) == 1U); }, [](target& b) { b.reset(); }};
  for (const auto stop : ways) {
    timers context;
    target b(std::in_place, context.io, 1s);
    context.add(1s).async_wait([&](error_code) { stop(b); });
    b->async_wait(note(context.results));
    context.run();
    CHECK_EACH(context.results, codes{aborted});
    BOOST_TEST(context.pending() == 0U);
  }
}

BOOST_FIXTURE_TEST_CASE(cancel_reaches_a_wait_queued_on_a_strand, in_flight) {
  BOOST_TEST(timer->cancel() == 1U);
  BOOST_TEST(timer->cancel() == 0U);
  finish();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(pending() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_queued_wait_follows_its_timer_when_moved, in_flight) {
  wheel_timer moved = std::move(*timer);
  timer.reset();
  BOOST_TEST(moved.cancel_one() == 1U);
  finish();
  CHECK_EACH(results, codes{aborted});
}

BOOST_FIXTURE_TEST_CASE(reschedule_reaches_a_wait_queued_on_a_strand, in_flight) {
  timer->reschedule_after(5s);
  finish();
  advance(4999ms);
  finish();
  BOOST_TEST(results.empty());
  BOOST_TEST(!io.stopped());
  advance(1ms);
  finish();
  CHECK_EACH(results, codes{ok});
}

BOOST_FIXTURE_TEST_CASE(reschedule_moves_the_deadline_either_way, timers) {
  for (int i = 0; i < 4; ++i) add(10s).async_wait(note_time(times));
  all[0].reschedule_after(1h);
  all[1].reschedule_after(3ms);
  all[2].reschedule_at(time_point::max());
  all[2].reschedule_at(start + 20s);
  all[3].reschedule_after(-1s);
  run();
  CHECK_EACH(times, (numbers{0, 3, 20'000, 3'600'000}));
}

BOOST_FIXTURE_TEST_CASE(deadlines_moved_earlier_again_and_again_fire_on_time, timers) {
  add(100ms).async_wait(note_time(times));
  for (int i = 0; i < 40; ++i) add(1h).async_wait(note_time(times));
  poll();
  for (std::size_t i = 1; i <= 40; ++i) all[i].reschedule_after(1min);
  BOOST_TEST(io.poll() == 0U);
  all[40].reschedule_after(50ms);
  all[39].reschedule_at(start + 20ms);
  all[38].reschedule_after(200ms);
  all[37].reschedule_after(0s);
  pass(200ms);
  CHECK_EACH(times, (numbers{0, 20, 50, 100, 200}));
  times.clear();
  run();
  CHECK_EACH(times, numbers(36, 60'000));
}

BOOST_FIXTURE_TEST_CASE(a_past_deadline_does_not_overtake_one_moved_earlier, timers) {
  add(100ms).async_wait(note(results));
  add(1h).async_wait([&](error_code) { times.push_back(1); });
  poll();
  // This leaves a wake-up with nothing in its slot.
  all[0].cancel();
  poll();
  all[1].reschedule_after(150ms);
  wheel.advance(300ms);
  add(0s).async_wait([&](error_code) { times.push_back(2); });
  poll();
  CHECK_EACH(times, (numbers{1, 2}));
}

BOOST_FIXTURE_TEST_CASE(timers_on_one_strand_keep_their_own_executors, timers) {
  const auto strand = asio::make_strand(io);
  const std::array<asio::any_io_executor, 5> executors{
      strand, strand, asio::require(strand, asio::execution::blocking.never), asio::make_strand(io),
      strand};
  for (const auto& each : executors) all.emplace_back(each);
  all.pop_front();
  for (std::size_t i = 0; i < all.size(); ++i)
    BOOST_CHECK(all[i].get_executor() == executors[i + 1]);
  all.clear();
  BOOST_CHECK(wheel_timer(strand).get_executor() == executors[0]);
}

BOOST_FIXTURE_TEST_CASE(a_jump_fires_everything_once_in_tick_order, timers) {
  std::mt19937 random(1);
  const auto some_delay = [&] { return milliseconds(1 + (random() % 3'600'000)); };
  for (int i = 0; i < 5000; ++i) {
    wheel_timer& timer = add(some_delay());
    timer.async_wait([&](error_code) { times.push_back((timer.expiry() - start) / 1ms); });
    if (i % 2 == 0) timer.reschedule_after(some_delay());
  }
  advance(1h);
  BOOST_TEST(times.size() == 5000U);
  BOOST_TEST(std::ranges::is_sorted(times));
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_timer_causes_no_wakeup, timers) {
  add(1h).async_wait(note(results));
  for (int i = 1; i < 100; ++i) add(i * 1s).async_wait(asio::detached);
  for (std::size_t i = 1; i < all.size(); ++i) all[i].expires_after(1s);
  run();
  BOOST_TEST(wheel.stats().wakeups == 3U);
}

BOOST_FIXTURE_TEST_CASE(an_aborted_wait_completes_before_the_next_one, timers) {
  wheel_timer& timer = add(1h);
  timer.async_wait(note(results));
  timer.expires_after(0s);
  timer.async_wait(note(results));
  timer.async_wait(note(results));
  timer.cancel_one();
  poll();
  CHECK_EACH(results, (codes{aborted, aborted, ok}));
}

BOOST_FIXTURE_TEST_CASE(endless_cancellation_does_not_starve_expiry, timers) {
  wheel_timer& busy = add(1h);
  int rounds = 0;
  const std::function<void(error_code)> again = [&](error_code) {
    if (!results.empty() || ++rounds == 1000) return;
    busy.async_wait(again);
    busy.cancel();
  };
  add(1ms).async_wait(note(results));
  again(ok);
  advance(1ms);
  BOOST_TEST(rounds < 10);
}

BOOST_FIXTURE_TEST_CASE(waiting_again_on_an_expired_timer_starves_nothing, timers) {
  wheel_timer& expired = add(0s);
  int rounds = 0;
  const std::function<void(error_code)> again = [&](error_code) {
    if (results.size() < 2 && ++rounds < 1000) expired.async_wait(again);
  };
  again(ok);
  again(ok);
  add(1ms).async_wait(note(results));
  add(1h).async_wait(note(results));
  all.pop_back();
  advance(1ms);
  BOOST_TEST(rounds < 20);
}

BOOST_FIXTURE_TEST_CASE(rescheduling_a_queued_wait_into_the_past_is_not_lateness, in_flight) {
  timer->reschedule_at(time_point::min());
  finish();
  CHECK_EACH(results, codes{ok});
  BOOST_CHECK(wheel.stats().lateness.max() == 0s);
}

BOOST_FIXTURE_TEST_CASE(a_zero_delay_loop_leaves_room_for_io, timers) {
  auto sockets = socket_pair(ex);
  std::array<char, 1> byte{};
  int echoes = 0;
  const std::function<void(error_code, std::size_t)> echo = [&](error_code, std::size_t) {
    if (++echoes == 20) return;
    sockets.first.async_read_some(asio::buffer(byte), echo);
    sockets.second.send(asio::buffer(byte));
  };
  wheel_timer& timer = add(0s);
  int spins = 0;
  const std::function<void(error_code)> spin = [&](error_code) {
    if (echoes == 20 || ++spins == 100'000) return;
    timer.expires_after(0s);
    timer.async_wait(spin);
  };
  spin(ok);
  echo(ok, 0);
  io.run();
  BOOST_TEST(spins < 1000);
}

BOOST_AUTO_TEST_CASE(stop_takes_effect_between_handlers) {
  for (const bool on_strand : {false, true}) {
    timers c;
    const asio::any_io_executor ex = on_strand ? asio::make_strand(c.io) : c.ex;
    c.all.emplace_back(ex, 1s).async_wait([&](error_code) { c.io.stop(); });
    c.all.emplace_back(ex, 1s).async_wait(note(c.results));
    c.advance(1s);
    BOOST_TEST(c.results.empty());
    c.poll();
    CHECK_EACH(c.results, codes{ok});
  }
}

BOOST_FIXTURE_TEST_CASE(an_exception_leaves_run_and_loses_nothing, timers) {
  add(1s).async_wait([](error_code) { throw std::runtime_error("handler"); });
  for (int i = 0; i < 3; ++i) add(1s).async_wait(note(results));
  CHECK_THROWS_WITH(advance(1s), std::runtime_error, "handler");
  BOOST_TEST(results.empty());
  io.run();
  CHECK_EACH(results, codes(3, ok));
}

BOOST_FIXTURE_TEST_CASE(exceptions_leave_run_one_at_a_time, timers) {
  asio::co_spawn(io, sleep_and_throw(add(1ms), "first"), rethrow);
  asio::co_spawn(io, sleep_and_throw(add(2ms), "second"), rethrow);
  for (int i = 0; i < 2; ++i) {
    all.emplace_back(asio::make_strand(io), 3ms).async_wait([](error_code) {
      throw std::runtime_error("strand");
    });
  }
  poll();
  CHECK_THROWS_WITH(advance(3ms), std::runtime_error, "first");
  CHECK_THROWS_WITH(poll(), std::runtime_error, "second");
  CHECK_THROWS_WITH(poll(), std::runtime_error, "strand");
  CHECK_THROWS_WITH(poll(), std::runtime_error, "strand");
}

BOOST_AUTO_TEST_CASE(an_exception_from_a_nested_dispatch_is_not_lost_to_the_next_handler) {
  const auto second = [](error_code) { throw std::runtime_error("second"); };
  for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
    const bool on_strand = (variant & 1) != 0;
    const bool cancelled = (variant & 2) != 0;
    const bool bound = (variant & 4) != 0;
    timers c;
    c.all.emplace_back(on_strand ? asio::make_strand(c.io) : c.ex, 1s).async_wait([&](error_code) {
      asio::dispatch(c.io, [] { throw std::runtime_error("first"); });
    });
    if (bound) {
      c.add(1s).async_wait(asio::bind_executor(asio::make_strand(c.io), second));
    } else {
      c.add(1s).async_wait(second);
    }
    for (wheel_timer& timer : c.all) {
      if (cancelled) timer.cancel();
    }
    CHECK_THROWS_WITH(c.advance(1s), std::runtime_error, "first");
    CHECK_THROWS_WITH(c.poll(), std::runtime_error, "second");
  }
}

BOOST_FIXTURE_TEST_CASE(a_late_emit_is_harmless, timers) {
  asio::cancellation_signal signal;
  add(1s).async_wait(asio::bind_cancellation_slot(signal.slot(), note(results)));
  run();
  all[0].expires_after(1s);
  all[0].async_wait(note(results));
  signal.emit(asio::cancellation_type::terminal);
  run();
  all.clear();
  signal.emit(asio::cancellation_type::terminal);
  CHECK_EACH(results, (codes{ok, ok}));
}

BOOST_FIXTURE_TEST_CASE(a_slot_follows_a_move_and_may_end_first, timers) {
  asio::cancellation_signal kept;
  add(1s).async_wait(asio::bind_cancellation_slot(kept.slot(), note(results)));
  {
    asio::cancellation_signal gone;
    all[0].async_wait(asio::bind_cancellation_slot(gone.slot(), note(results)));
  }
  const wheel_timer moved = std::move(all[0]);
  all.clear();
  kept.emit(asio::cancellation_type::total);
  run();
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_FIXTURE_TEST_CASE(a_blocking_wait_moves_virtual_time, timers) {
  add(3s).wait();
  BOOST_TEST(elapsed_ms() == 3000);
}

BOOST_AUTO_TEST_CASE(after_long_uptime_a_far_timer_keeps_its_time_beside_near_ones) {
  for (const milliseconds uptime : {0ms, milliseconds(1LL << 31), milliseconds(1LL << 32) - 1ms,
                                    milliseconds(std::chrono::years(100))}) {
    virtual_context context;
    context.advance(uptime);
    numbers times;
    const milliseconds distant = std::chrono::days(400);
    std::vector<wheel_timer> timers;
    for (const milliseconds delay : {distant, 1ms, 600ms, distant - 1ms}) {
      timers.emplace_back(context.io, delay).async_wait(context.note_time(times));
    }
    context.run();
    for (std::int64_t& time : times) time -= uptime.count();
    CHECK_EACH(times, (numbers{1, 600, distant.count() - 1, distant.count()}));
  }
}

BOOST_AUTO_TEST_CASE(a_timer_armed_after_a_handler_blocked_counts_from_then) {
  asio::io_context io;
  wheel_timer blocker(io, 1ms);
  wheel_timer after(io);
  steady_clock::time_point armed_at;
  nanoseconds waited{};
  blocker.async_wait([&](error_code) {
    std::this_thread::sleep_for(50ms);
    armed_at = steady_clock::now();
    after.expires_after(20ms);
    after.async_wait([&](error_code) { waited = steady_clock::now() - armed_at; });
  });
  io.run();
  BOOST_TEST(waited.count() >= nanoseconds(20ms).count());
}

BOOST_AUTO_TEST_SUITE_END()
