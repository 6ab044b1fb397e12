// Calls to a backend that is slow or overloaded: a budget, a hedge, a retry with a connection pool,
// and a clean-up after a timeout. The backend is imitated, and the clock is virtual.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/run_virtual.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>
#include <memory>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

asio::awaitable<void> work_for(std::chrono::milliseconds time) {
  co_await tickwheel::async_sleep(time, asio::use_awaitable);
}

asio::awaitable<void> check_login() { return work_for(200ms); }
asio::awaitable<void> query_database(std::chrono::nanoseconds time_left) {
  std::cout << "the database has " << time_left / 1ms << " ms\n";
  return work_for(100ms);
}

// [budget]
asio::awaitable<void> handle_request() {
  const tickwheel::time_budget budget(co_await asio::this_coro::executor, 2s);

  // This step may use 300 ms of the two seconds.
  co_await tickwheel::deadline(budget.at_most(300ms), check_login());

  // This one may use the rest, and tells the server how much that is.
  co_await tickwheel::deadline(budget, query_database(budget.remaining()));
}
// [/budget]

asio::awaitable<std::string> read_from_replica(std::size_t replica) {
  co_await work_for(replica == 1 ? 900ms : 10ms);
  co_return "replica " + std::to_string(replica);
}

// [hedge]
asio::awaitable<std::string> read_quickly() {
  // If the first replica has not answered in 50 ms, ask the second as well.
  const tickwheel::hedge_policy policy{.delay = 50ms, .max_attempts = 2};
  const auto attempt = [](const tickwheel::attempt_info& info) {
    return read_from_replica(info.number);
  };
  const auto ex = co_await asio::this_coro::executor;
  co_return co_await tickwheel::async_hedge(ex, policy, attempt, asio::use_awaitable);
}
// [/hedge]

/// Keeps its connection until it is destroyed, as a response with a streamed body does.
struct response {
  int status = 0;
  std::shared_ptr<int> connection;
};

/// Has one connection, and is overloaded at first.
class connection_pool {
 public:
  asio::awaitable<response> get() {
    while (connection_.use_count() > 1) co_await work_for(1ms);
    response result{++requests_ < 3 ? 503 : 200, connection_};
    co_await work_for(5ms);
    co_return result;
  }

 private:
  std::shared_ptr<int> connection_ = std::make_shared<int>();
  int requests_ = 0;
};

// [pool]
asio::awaitable<response> get_with_retries(connection_pool& pool) {
  const auto get = [&pool] { return pool.get(); };
  const auto overloaded = [](const response& answer) { return answer.status == 503; };
  const tickwheel::judged_attempt attempt{get, overloaded};

  // A 503 is destroyed before the delay, so its connection goes back to the pool.
  const tickwheel::retry_policy policy{.max_attempts = 5};
  const auto ex = co_await asio::this_coro::executor;
  co_return co_await tickwheel::async_retry(ex, policy, attempt, asio::use_awaitable);
}
// [/pool]

asio::awaitable<void> upload() { return work_for(1h); }
asio::awaitable<void> roll_back() {
  co_await work_for(8s);
  std::cout << "rolled back\n";
}

// [clean_up]
asio::awaitable<void> upload_or_roll_back() {
  std::exception_ptr failure;
  try {
    co_return co_await upload();
  } catch (...) {
    failure = std::current_exception();
  }
  // The reset takes the cancellation, which is then not repeated. The clean-up has its own limit.
  co_await asio::this_coro::reset_cancellation_state();
  co_await tickwheel::timeout(30s, roll_back());
  std::rethrow_exception(failure);
}
// [/clean_up]

asio::awaitable<void> tour() {
  co_await handle_request();

  const std::string winner = co_await read_quickly();
  std::cout << winner << " answered first\n";

  connection_pool pool;
  const response answer = co_await get_with_retries(pool);
  std::cout << "status " << answer.status << '\n';

  try {
    co_await tickwheel::timeout(1s, upload_or_roll_back());
  } catch (const boost::system::system_error& failure) {
    std::cout << failure.what() << '\n';
  }
}

}  // namespace

int main() {
  asio::io_context io;
  asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.virtual_time = true});
  asio::co_spawn(io, tour(), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  tickwheel::run_virtual(io);
}
