// Each kind of timer, from a coroutine.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/idle_timer.hpp>
#include <tickwheel/wheel_ticker.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;

namespace {

// [coroutine_wait]
asio::awaitable<void> wait_twice() {
  tickwheel::wheel_timer timer(co_await asio::this_coro::executor, 50ms);
  co_await timer.async_wait(asio::use_awaitable);
  std::cout << "waited 50 ms on a timer\n";

  co_await tickwheel::async_sleep(50ms, asio::use_awaitable);
  std::cout << "slept 50 ms without one\n";
}
// [/coroutine_wait]

asio::awaitable<void> move_a_deadline(asio::any_io_executor executor) {
  // [reschedule]
  tickwheel::wheel_timer lease(executor, 1h);
  tickwheel::wheel_timer news(executor, 20ms);
  news.async_wait([&](error_code ec) {
    if (!ec) lease.reschedule_after(30ms);  // Unlike expires_after, this cancels no wait.
  });
  co_await lease.async_wait(asio::use_awaitable);
  std::cout << "the one-hour lease was cut short\n";
  // [/reschedule]
}

asio::awaitable<void> notice_silence(asio::any_io_executor executor) {
  // [idle_timer]
  tickwheel::idle_timer idle(executor, 100ms);
  for (int message = 0; message < 3; ++message) {
    co_await tickwheel::async_sleep(20ms, asio::use_awaitable);
    idle.touch();  // Takes no lock and allocates nothing: call it for every message.
  }
  co_await idle.async_wait(asio::use_awaitable);
  std::cout << "100 ms without a touch\n";
  // [/idle_timer]
}

asio::awaitable<void> tick(asio::any_io_executor executor) {
  // [ticker]
  tickwheel::wheel_ticker ticker(executor, 30ms, tickwheel::missed_tick::skip);
  for (int count = 1; count <= 3; ++count) {
    co_await ticker.async_wait(asio::use_awaitable);
    std::cout << "tick " << count << '\n';  // Time spent here does not shift the schedule.
  }
  // [/ticker]
}

asio::awaitable<void> tour(asio::any_io_executor executor) {
  co_await wait_twice();
  co_await move_a_deadline(executor);
  co_await notice_silence(executor);
  co_await tick(executor);
}

}  // namespace

int main() {
  asio::io_context io;
  asio::co_spawn(io, tour(io.get_executor()), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
}
