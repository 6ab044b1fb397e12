// A test of a day's retries. The clock is virtual, so it takes milliseconds and is exact.

#include <tickwheel/async_retry.hpp>
#include <tickwheel/backoff.hpp>
#include <tickwheel/run_virtual.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>
#include <stdexcept>
#include <string_view>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

bool check(std::string_view what, std::int64_t actual, std::int64_t expected) {
  std::cout << what << ": " << actual;
  if (actual != expected) std::cout << ", WRONG: expected " << expected;
  std::cout << '\n';
  return actual == expected;
}

bool delays_double_up_to_the_cap() {
  // [backoff]
  tickwheel::backoff delays({.initial = 1s, .max = 5s, .jitter = tickwheel::jitter_mode::none});
  std::chrono::nanoseconds total{};
  for (int i = 0; i < 5; ++i) total += delays.next();  // 1, 2, 4, 5 and 5 seconds
  // [/backoff]
  return check("seconds in five delays", total / 1s, 17);
}

bool upload_outlasts_a_day_long_outage() {
  // [virtual_time]
  asio::io_context io;
  auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.virtual_time = true});
  const auto start = wheel.now();

  int attempts = 0;
  const auto upload = [&]() -> asio::awaitable<void> {
    ++attempts;
    if (wheel.now() < start + 24h) throw std::runtime_error("the server is down");
    co_return;
  };
  const tickwheel::retry_policy policy{
      .initial = 1s, .max = 1h, .jitter = tickwheel::jitter_mode::none, .max_attempts = 100};
  int successes = 0;
  tickwheel::async_retry(io, policy, upload, [&](const std::exception_ptr& failure) {
    if (!failure) ++successes;
  });

  tickwheel::run_virtual(io);  // Jumps from each deadline to the next.
  // [/virtual_time]

  // Twelve delays double from 1 s to 2,048 s, 4,095 s in all. It takes 23 more of an hour each to
  // pass the end of the outage.
  bool right = check("successes", successes, 1);
  right = check("attempts", attempts, 1 + 12 + 23) && right;
  return check("virtual seconds", (wheel.now() - start) / 1s, 4095 + (23 * 3600)) && right;
}

}  // namespace

int main() {
  const bool delays_right = delays_double_up_to_the_cap();
  const bool upload_right = upload_outlasts_a_day_long_outage();
  return delays_right && upload_right ? 0 : 1;
}
