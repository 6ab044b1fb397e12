// Retries, hedges and timeouts on several threads, with no strand from the caller. They run on the
// real clock, so that limits land in the middle of steps. ThreadSanitizer sees what a count cannot.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

#include TICKWHEEL_ASIO_HEADER(any_completion_handler.hpp)

#include <deque>

BOOST_AUTO_TEST_SUITE(limit_threads_tests)

namespace {

constexpr int calls = 200;

/// A composed operation that is always between two steps, until it is cancelled.
struct endless_steps {
  template <class Self>
  void operator()(Self& self, error_code ec = {}) {
    if (ec || self.cancelled() != asio::cancellation_type::none) return self.complete(aborted);
    const asio::any_io_executor on = ex;
    async_sleep(on, 0s, std::move(self));
  }

  asio::any_io_executor ex;
};

awaitable<void> endless_coroutine() {
  while (true) co_await async_sleep(0s, use_awaitable);
}

struct on_pool {
  auto endless_operation() {
    return [this] {
      return asio::async_compose<const asio::deferred_t&, void(error_code)>(endless_steps{ex},
                                                                            asio::deferred, ex);
    };
  }

  /// A handler that counts the calls that bring `code`.
  auto expect(error_code code) {
    return [this, code](const auto& failure) { right += detail::code_of(failure) == code ? 1 : 0; };
  }

  int finish() {
    pool.join();
    return right;
  }

  std::atomic<int> right{0};
  asio::thread_pool pool{4};
  asio::any_io_executor ex = pool.get_executor();
};

const retry_policy three_short_attempts{.initial = 0s, .max_attempts = 3, .attempt_limit = 500us};
const hedge_policy three_at_once{.delay = 0s, .max_attempts = 3, .attempt_limit = 500us};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_hedges_attempts_take_turns_and_one_of_them_wins, on_pool) {
  for (int i = 0; i < calls; ++i) {
    const auto attempt = [started = std::string()]() mutable -> awaitable<std::string> {
      started += 'x';
      co_await async_sleep(100us, use_awaitable);
      co_return started;
    };
    async_hedge(pool, {.delay = 0s, .max_attempts = 3}, attempt,
                [this](const std::exception_ptr& failure, const std::string& reply) {
                  right += !failure && !reply.empty() && reply.size() <= 3 ? 1 : 0;
                });
  }
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(limits_end_attempts_of_both_kinds, on_pool) {
  for (int i = 0; i < calls / 4; ++i) {
    async_retry(ex, three_short_attempts, endless_operation(), expect(error::timeout));
    async_retry(ex, three_short_attempts, endless_coroutine, expect(error::timeout));
    async_hedge(ex, three_at_once, endless_operation(), expect(error::timeout));
    async_hedge(ex, three_at_once, endless_coroutine, expect(error::timeout));
  }
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(the_handler_may_be_erased_or_on_another_pool, on_pool) {
  using erased = asio::any_completion_handler<void(error_code)>;
  asio::thread_pool other(2);
  for (int i = 0; i < calls / 4; ++i) {
    const auto done = expect(error::timeout);
    async_hedge(ex, three_at_once, endless_operation(), erased(done));
    async_hedge(ex, three_at_once, endless_operation(), erased(asio::bind_executor(ex, done)));
    async_hedge(ex, three_at_once, endless_operation(), asio::bind_executor(other, done));
    async_hedge(ex, three_at_once, endless_coroutine, asio::bind_executor(other, done));
  }
  other.join();
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(a_caller_on_another_thread_may_cancel, on_pool) {
  std::deque<asio::cancellation_signal> signals;
  const auto done = [&] {
    return asio::bind_cancellation_slot(signals.emplace_back().slot(), expect(aborted));
  };
  const retry_policy for_ever{.initial = 0s, .max_attempts = 0, .attempt_limit = 200us};
  for (int i = 0; i < calls / 2; ++i) {
    async_retry(ex, for_ever, endless_operation(), done());
    async_hedge(ex, {.delay = 0s}, endless_coroutine, done());
  }
  for (auto& signal : signals) signal.emit(asio::cancellation_type::terminal);
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(a_timeout_ends_a_coroutine_that_is_running, on_pool) {
  const auto retried = [this]() -> awaitable<void> {
    const retry_policy for_ever{.initial = 0s, .max_attempts = 0, .attempt_limit = 200us};
    co_await async_retry(ex, for_ever, endless_coroutine, use_awaitable);
  };
  for (int i = 0; i < calls / 2; ++i) {
    asio::co_spawn(pool, timeout(500us, endless_coroutine()), expect(error::timeout));
    asio::co_spawn(pool, timeout(1ms, retried()), expect(error::timeout));
  }
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(a_timeout_that_passes_as_its_operation_ends_gives_one_result, on_pool) {
  for (int i = 0; i < calls; ++i) {
    async_sleep(ex, 500us, timeout(1us * (400 + i), [this](error_code ec) {
                  right += !ec || ec == error::timeout ? 1 : 0;
                }));
  }
  BOOST_TEST(finish() == calls);
}

BOOST_FIXTURE_TEST_CASE(a_clean_up_is_left_alone_wherever_the_handler_runs, on_pool) {
  const auto roll_back = [this]() -> awaitable<void> {
    co_await async_sleep(1h, asio::as_tuple(use_awaitable));
    co_await asio::this_coro::reset_cancellation_state();
    co_await async_sleep(5ms, use_awaitable);
    ++right;
  };
  // The limit must find the coroutine in its first wait, however slow the machine is.
  asio::make_service<wheel_timer_service>(pool, wheel_options{.virtual_time = true});
  auto& wheel = asio::use_service<wheel_timer_service>(pool);
  for (int i = 0; i < calls / 2; ++i) {
    asio::co_spawn(pool, timeout(1s, roll_back()), asio::detached);
    async_retry(ex, {.max_attempts = 1, .attempt_limit = 1s}, roll_back,
                asio::bind_executor(asio::make_strand(pool), [](const std::exception_ptr&) {}));
  }
  while (wheel.stats().pending != 2 * std::size_t{calls}) std::this_thread::yield();
  wheel.advance(999ms);
  while (wheel.stats().pending != 0) {
    wheel.advance(1ms);
    std::this_thread::sleep_for(100us);
  }
  BOOST_TEST(finish() == calls);
}

BOOST_AUTO_TEST_SUITE_END()
