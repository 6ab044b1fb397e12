#pragma once

// One echo session for each way to limit a read. Each ends at its first error.

#include "support/asio_loop.hpp"

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timed_stream.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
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

/// `read(buffer)` starts a read. Every method pays for this one coroutine, and no more.
template <class Stream, class Read>
session echo(Stream& stream, server& host, Read read) {
  message data{};
  while (true) {
    const auto [read_error, size] = co_await read(asio::buffer(data));
    if (read_error) co_return;
    co_await stream.async_write_some(asio::buffer(data, size), awaited);
    ++host.served;
  }
}

template <class Stream>
session bare(Stream& stream, server& host) {
  return echo(stream, host, [&](auto into) { return stream.async_read_some(into, awaited); });
}

template <class Stream>
session racing_a_timer(Stream& stream, server& host) {
  using asio::experimental::awaitable_operators::operator||;
  steady_timer timer(host.io);
  message data{};
  while (true) {
    timer.expires_after(idle_limit);
    const auto winner =
        co_await (stream.async_read_some(asio::buffer(data), awaited) || timer.async_wait(awaited));
    if (winner.index() != 0) co_return;
    const auto [read_error, size] = std::get<0>(winner);
    if (read_error) co_return;
    co_await stream.async_write_some(asio::buffer(data, size), awaited);
    ++host.served;
  }
}

#if BOOST_VERSION >= 108600
template <class Stream>
session with_cancel_after(Stream& stream, server& host) {
  return echo(stream, host, [&](auto into) {
    return stream.async_read_some(into, asio::cancel_after(idle_limit, awaited));
  });
}
#endif

template <class Stream>
session with_timeout(Stream& stream, server& host) {
  return echo(stream, host, [&](auto into) {
    return stream.async_read_some(into, tickwheel::timeout(idle_limit, awaited));
  });
}

template <class Stream>
session with_timed_stream(Stream& stream, server& host) {
  tickwheel::timed_stream<Stream&> timed(stream);
  timed.set_read_idle(idle_limit);
  timed.set_write_idle(idle_limit);
  co_await bare(timed, host);
}

template <class Stream>
session with_reaper(Stream& stream, server& host) {
  tickwheel::idle_watch watch =
      host.reaper.watch([&stream](tickwheel::idle_event /*why*/) { stream.cancel(); });
  const auto read = [&](auto into) {
    watch.touch();
    return stream.async_read_some(into, awaited);
  };
  co_await echo(stream, host, read);
}

}  // namespace bench
