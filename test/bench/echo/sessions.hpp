#pragma once

// One echo session for each way to limit a read and a write. Each ends at its first error.

#include "support/asio_loop.hpp"

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timed_stream.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/use_awaitable.hpp>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

#include <array>

namespace bench {

inline constexpr auto idle_limit = 30s;
inline constexpr auto awaited = asio::as_tuple_t<asio::use_awaitable_t<>>();

using message = std::array<char, 64>;
using session = asio::awaitable<void>;

struct server {
  asio::io_context io{1};
  tickwheel::idle_reaper reaper{io, {.all_idle = idle_limit}};
  std::size_t served = 0;
};

/// Every method pays for this one coroutine, and no more.
template <class Stream, class Token, std::invocable BeforeRead>
session echo(Stream& stream, server& host, Token token, BeforeRead before_read) {
  message data{};
  while (true) {
    before_read();
    const auto [read_error, size] = co_await stream.async_read_some(asio::buffer(data), token);
    if (read_error) co_return;
    co_await stream.async_write_some(asio::buffer(data, size), token);
    ++host.served;
  }
}

template <class Stream>
session bare(Stream& stream, server& host) {
  return echo(stream, host, awaited, [] {});
}

#if BOOST_VERSION >= 108600
template <class Stream>
session with_cancel_after(Stream& stream, server& host) {
  return echo(stream, host, asio::cancel_after(idle_limit, awaited), [] {});
}
#endif

template <class Stream>
session with_timeout(Stream& stream, server& host) {
  return echo(stream, host, tickwheel::timeout(idle_limit, awaited), [] {});
}

template <class Stream>
session with_idle_limits(Stream& stream, server& host) {
  stream.set_read_idle(idle_limit);
  stream.set_write_idle(idle_limit);
  return bare(stream, host);
}

template <class Stream>
session with_deadline(Stream& stream, server& host) {
  return echo(stream, host, awaited, [&stream] { stream.expires_after(idle_limit); });
}

/// What an expert writes: store a deadline before each operation, and let one timer look at it.
template <class Stream>
session with_watchdog(Stream& stream, server& host) {
  time_point deadline = steady::now() + idle_limit;
  steady_timer timer(host.io);
  const std::function<void(error_code)> look = [&](error_code ec) {
    if (ec) return;
    if (deadline <= steady::now()) return stream.cancel();
    timer.expires_at(deadline);
    timer.async_wait(look);
  };
  look({});
  message data{};
  while (true) {
    deadline = steady::now() + idle_limit;
    const auto [read_error, size] = co_await stream.async_read_some(asio::buffer(data), awaited);
    if (read_error) co_return;
    deadline = steady::now() + idle_limit;
    co_await stream.async_write_some(asio::buffer(data, size), awaited);
    ++host.served;
  }
}

/// The least that a limit on each operation could do: read the clock, and put a signal of its own
/// between the caller's slot and the operation. It has no lock, and never passes.
template <class Stream>
session with_floor(Stream& stream, server& host) {
  asio::cancellation_signal signal;
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  asio::cancellation_slot theirs = state.slot();
  time_point deadline;
  const auto limited = [&] {
    deadline = steady::now() + idle_limit;
    if (theirs.is_connected())
      theirs.assign([&signal](asio::cancellation_type type) { signal.emit(type); });
    return asio::bind_cancellation_slot(signal.slot(), awaited);
  };
  message data{};
  while (true) {
    const auto [read_error, size] = co_await stream.async_read_some(asio::buffer(data), limited());
    if (read_error) co_return;
    co_await stream.async_write_some(asio::buffer(data, size), limited());
    ++host.served;
  }
}

template <class Stream>
session with_reaper(Stream& stream, server& host) {
  tickwheel::idle_watch watch =
      host.reaper.watch([&stream](tickwheel::idle_event /*why*/) { stream.cancel(); });
  co_await echo(stream, host, awaited, [&watch] { watch.touch(); });
}

}  // namespace bench
