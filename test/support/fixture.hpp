#pragma once

#include "support/dependencies.hpp"

#include <tickwheel/error.hpp>
#include <tickwheel/run_virtual.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <latch>

#if !defined(TICKWHEEL_STANDALONE_ASIO)
namespace asio = boost::asio;
#endif
namespace sys = TICKWHEEL_SYSTEM_NAMESPACE;
using namespace std::chrono_literals;
using namespace tickwheel;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;
using std::chrono::steady_clock;
using sys::error_code;

inline const error_code ok;
inline const error_code aborted = asio::error::operation_aborted;

using codes = std::vector<error_code>;
using numbers = std::vector<std::int64_t>;
using strings = std::vector<std::string>;

#define CHECK_EACH(actual, expected) \
  BOOST_TEST((actual) == (expected), boost::test_tools::per_element())

/// Checks that `statement` throws `Exception` with `text` in its message.
#define CHECK_THROWS_WITH(statement, Exception, text)                            \
  BOOST_CHECK_EXCEPTION(statement, Exception, [&](const Exception& thrown) {     \
    return std::string_view(thrown.what()).find(text) != std::string_view::npos; \
  })

/// A handler that notes its error code. Any success is noted as `ok`: that of standalone Asio's
/// sockets has a category of its own, and so would not compare equal.
inline auto note(codes& into) {
  return [&into](error_code ec, auto&&... /*rest*/) { into.push_back(ec ? ec : ok); };
}

/// The code of the `system_error` that `action` throws.
template <std::invocable Action>
error_code thrown_code(Action action) {
  try {
    action();
  } catch (const sys::system_error& failure) {
    return failure.code();
  }
  return {};
}

inline error_code thrown_code(const std::exception_ptr& exception) {
  return thrown_code([&] {
    if (exception) std::rethrow_exception(exception);
  });
}

inline void rethrow(const std::exception_ptr& exception) {
  if (exception) std::rethrow_exception(exception);
}

/// Connected loopback sockets.
inline std::pair<tcp::socket, tcp::socket> socket_pair(const asio::any_io_executor& ex) {
  tcp::acceptor acceptor(ex, {asio::ip::address_v4::loopback(), 0});
  tcp::socket local(ex);
  local.connect(acceptor.local_endpoint());
  tcp::socket remote(ex);
  acceptor.accept(remote);
  local.set_option(tcp::no_delay(true));
  remote.set_option(tcp::no_delay(true));
  return {std::move(local), std::move(remote)};
}

/// MinGW's `std::latch::wait` can miss its wake-up.
inline void wait_for(const std::latch& latch) {
  while (!latch.try_wait()) std::this_thread::sleep_for(100us);
}

/// Runs a context on several threads until it has no work.
inline void run_on_threads(asio::io_context& io, int count) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back([&io] { io.run(); });
}

struct virtual_context {
  /// Unless a test chooses the options, the clock jumps without waiting for real work.
  explicit virtual_context(wheel_options options = {.settle_time = 0s})
      : wheel(asio::make_service<wheel_timer_service>(io, on_virtual_time(std::move(options)))) {}

  static wheel_options on_virtual_time(wheel_options options) {
    options.virtual_time = true;
    return options;
  }

  void poll() {
    io.restart();
    io.poll();
  }

  /// Jumps, as after a stall.
  void advance(clamped_duration step) {
    wheel.advance(step);
    poll();
  }

  /// Lets time pass a millisecond at a time.
  void pass(milliseconds time) {
    poll();
    for (; time > 0ms; --time) advance(1ms);
  }

  void run() { run_virtual(io); }

  /// Runs a coroutine, which must finish.
  void run(awaitable<void> coroutine) {
    bool finished = false;
    asio::co_spawn(io, std::move(coroutine), [&](const std::exception_ptr& exception) {
      finished = true;
      rethrow(exception);
    });
    run();
    BOOST_TEST_REQUIRE(finished);
  }

  [[nodiscard]] std::int64_t elapsed_ms() const { return (wheel.now() - start) / 1ms; }
  [[nodiscard]] std::size_t pending() const { return wheel.stats().pending; }

  /// A handler that notes when it succeeded.
  auto note_time(numbers& into) {
    return [this, &into](error_code ec) { into.push_back(ec ? -1 : elapsed_ms()); };
  }

  asio::io_context io;
  wheel_timer_service& wheel;
  steady_clock::time_point start = wheel.now();
  asio::any_io_executor ex = io.get_executor();
};
