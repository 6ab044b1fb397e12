// The same cases on both timers, so that every difference is deliberate.

#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/tracking.hpp"

BOOST_AUTO_TEST_SUITE(steady_timer_parity_tests)

namespace {

using both = std::tuple<asio::steady_timer, wheel_timer>;
using time_point = steady_clock::time_point;

struct real_context {
  asio::io_context io;
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(parity, real_context)

BOOST_AUTO_TEST_CASE_TEMPLATE(constructors_set_the_expiry, Timer, both) {
  static_assert(std::same_as<typename Timer::clock_type, steady_clock>);
  static_assert(std::same_as<typename Timer::traits_type, asio::steady_timer::traits_type>);
  const time_point before = steady_clock::now();
  BOOST_CHECK(Timer(io).expiry() == time_point());
  BOOST_CHECK(Timer(io.get_executor()).get_executor() == asio::any_io_executor(io.get_executor()));
  BOOST_CHECK(Timer(io, before).expiry() == before);
  BOOST_CHECK(Timer(io.get_executor(), before).expiry() == before);
  BOOST_CHECK(Timer(io, 5s).expiry() >= before + 5s);
  BOOST_CHECK(Timer(io.get_executor(), nanoseconds::max()).expiry() == time_point::max());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(waits_are_never_early, Timer, both) {
  Timer timer(io, 2ms);
  error_code ec = aborted;
  timer.wait(ec);
  BOOST_CHECK(!ec && steady_clock::now() >= timer.expiry());
  timer.expires_after(2ms);
  timer.async_wait(note(results));
  io.run();
  BOOST_CHECK(steady_clock::now() >= timer.expiry());
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(cancelling_returns_the_count, Timer, both) {
  Timer timer(io, 1h);
  BOOST_TEST(timer.cancel() == 0U);
  for (int i = 0; i < 3; ++i) timer.async_wait(note(results));
  BOOST_TEST(timer.cancel_one() == 1U);
  BOOST_TEST(timer.expires_after(1h) == 2U);
  timer.async_wait(note(results));
  BOOST_TEST(timer.expires_at(time_point::max()) == 1U);
  BOOST_TEST(timer.cancel_one() == 0U);
  BOOST_TEST(results.empty());
  io.run();
  CHECK_EACH(results, codes(4, aborted));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(waits_complete_in_the_order_begun, Timer, both) {
  Timer timer(io, 1h);
  numbers order;
  for (int i = 1; i <= 4; ++i) timer.async_wait([&order, i](error_code) { order.push_back(i); });
  timer.cancel_one();
  timer.expires_after(1ms);
  for (int i = 5; i <= 7; ++i) timer.async_wait([&order, i](error_code) { order.push_back(i); });
  io.run();
  CHECK_EACH(order, (numbers{1, 2, 3, 4, 5, 6, 7}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_move_takes_the_waits_along, Timer, both) {
  Timer from(io, 1h);
  const time_point expiry = from.expiry();
  from.async_wait(note(results));
  Timer to(std::move(from));
  BOOST_CHECK(to.expiry() == expiry);
  // NOLINTNEXTLINE(bugprone-use-after-move): Asio defines this state.
  BOOST_CHECK(from.expiry() == time_point());
  BOOST_TEST(from.cancel() == 0U);
  from.async_wait(note(results));
  while (results.empty()) io.run_one();
  BOOST_TEST(to.cancel() == 1U);
  io.run();
  CHECK_EACH(results, (codes{ok, aborted}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(move_assignment_cancels_and_changes_context, Timer, both) {
  asio::io_context other;
  Timer from(other, 1ms);
  Timer to(io, 1h);
  from.async_wait(note(results));
  to.async_wait(note(results));
  to = std::move(from);
  BOOST_CHECK(to.get_executor() == asio::any_io_executor(other.get_executor()));
  io.run();
  other.run();
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(rebinding_and_converting_keep_the_executor, Timer, both) {
  const auto strand = asio::make_strand(io);
  typename Timer::template rebind_executor<std::remove_const_t<decltype(strand)>>::other bound(
      strand, 1ms);
  bool on_strand = false;
  bound.async_wait([&](error_code ec) { on_strand = !ec && strand.running_in_this_thread(); });
  const Timer erased(std::move(bound));
  io.run();
  BOOST_TEST(on_strand);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_slot_cancels_only_its_own_wait, Timer, both) {
  using type = asio::cancellation_type;
  for (const type kind : {type::terminal, type::partial, type::total}) {
    Timer timer(io, 1h);
    asio::cancellation_signal signal;
    timer.async_wait(asio::detached);
    timer.async_wait(asio::bind_cancellation_slot(signal.slot(), note(results)));
    signal.emit(type::none);
    io.poll();
    const std::size_t before = results.size();
    signal.emit(kind);
    io.poll();
    BOOST_TEST(results.size() == before + 1);
    BOOST_TEST(timer.cancel() == 1U);
  }
  CHECK_EACH(results, codes(3, aborted));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(work_is_held_on_both_executors, Timer, both) {
  tracking_executor::record own;
  tracking_executor::record handlers;
  Timer(io).cancel();
  Timer timer(tracking_executor(io, own), 1ms);
  int depth = 0;
  timer.async_wait(asio::bind_executor(tracking_executor(io, handlers),
                                       [&](error_code) { depth = handlers.depth; }));
  BOOST_CHECK(own.work > 0 && handlers.work > 0);
  io.run();
  BOOST_TEST(depth == 1);
  BOOST_CHECK(own.work == 0 && handlers.work == 0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(memory_is_freed_before_the_upcall, Timer, both) {
  allocations counts;
  numbers live;
  auto handler = asio::bind_allocator(tracking_allocator(counts),
                                      [&](error_code) { live.push_back(counts.live); });
  Timer timer(io);
  timer.async_wait(handler);
  BOOST_TEST(counts.live == 1);
  io.run();
  io.restart();
  timer.async_wait(asio::bind_executor(asio::make_strand(io), handler));
  BOOST_TEST(counts.live == 1);
  io.run();
  CHECK_EACH(live, (numbers{0, 0}));
}

// The one difference in results.
BOOST_AUTO_TEST_CASE_TEMPLATE(only_the_wheel_can_cancel_a_wait_that_is_due, Timer, both) {
  constexpr bool is_wheel = std::same_as<Timer, wheel_timer>;
  Timer first(io, time_point(1s));
  Timer second(io, time_point(2s));
  std::size_t cancelled = 0;
  first.async_wait([&](error_code) { cancelled = second.cancel(); });
  second.async_wait(note(results));
  io.run();
  BOOST_TEST(cancelled == (is_wheel ? 1U : 0U));
  CHECK_EACH(results, codes{is_wheel ? aborted : ok});
}

#if !defined(TICKWHEEL_ASIO_NO_DEPRECATED)
BOOST_AUTO_TEST_CASE(members_that_asio_deprecated_still_work) {
  wheel_timer timer(io);
  error_code ec = aborted;
  timer.expires_from_now(1h, ec);
  BOOST_CHECK(!ec && timer.expires_from_now() > 59min && timer.expires_at() == timer.expiry());
  for (int i = 0; i < 3; ++i) timer.async_wait(asio::detached);
  BOOST_TEST(timer.cancel_one(ec) == 1U);
  BOOST_TEST(timer.cancel(ec) == 2U);
  BOOST_TEST(timer.expires_at(time_point(), ec) + timer.expires_from_now(1s) == 0U);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
