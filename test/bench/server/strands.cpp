// Timers as servers use them: each connection has a strand, held as an `any_io_executor`, on which
// it serves a chain of requests. Each timer's handler owns the connection.

#include "server/floor_timer.hpp"
#include "support/asio_loop.hpp"
#include "support/heap.hpp"
#include "support/paired.hpp"
#include "support/threads.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>

namespace bench {
namespace {

constexpr auto limit = 30s;

// Each use of a timer is a class that is made with the connection, and called for each request. It
// returns how many waits that has aborted.

struct no_timer {
  explicit no_timer(const asio::any_io_executor& /*ex*/) {}

  template <class Connection>
  std::size_t on_request(Connection& /*c*/) {
    return 0;
  }
};

template <class Timer>
struct rearmed {
  explicit rearmed(const asio::any_io_executor& ex) : timer(ex) {}

  template <class Connection>
  std::size_t on_request(Connection& c) {
    const std::size_t aborted = timer.expires_after(limit);
    timer.async_wait(c.handler());
    return aborted;
  }

  Timer timer;
};

template <class Timer>
struct made_anew {
  explicit made_anew(const asio::any_io_executor& /*ex*/) {}

  template <class Connection>
  std::size_t on_request(Connection& c) {
    const std::size_t aborted = timer ? 1 : 0;
    timer.emplace(c.strand, limit).async_wait(c.handler());
    return aborted;
  }

  std::optional<Timer> timer;
};

/// A coroutine waits on the timer, and waits again whenever a request has moved the deadline.
template <class Timer>
struct awaited {
  explicit awaited(const asio::any_io_executor& ex) : timer(ex, limit) {}

  template <class Connection>
  std::size_t on_request(Connection& c) {
    if (!std::exchange(started, true)) asio::co_spawn(c.strand, watch(c.handler()), asio::detached);
    return timer.expires_after(limit);
  }

  template <class Handler>
  asio::awaitable<void> watch(Handler handler) {
    while (true)
      handler(std::get<0>(co_await timer.async_wait(asio::as_tuple(asio::use_awaitable))));
  }

  Timer timer;
  bool started = false;
};

struct host {
  explicit host(std::size_t threads) : io(static_cast<int>(threads)) {}

  asio::io_context io;
  std::atomic<std::size_t> busy = 0;
};

template <class Use>
struct connection : std::enable_shared_from_this<connection<Use>> {
  explicit connection(host& owner)
      : server(owner), strand(asio::make_strand(owner.io)), use(strand) {}

  auto handler() {
    return [self = this->shared_from_this()](error_code ec) { self->delivered += ec ? 1U : 0U; };
  }

  /// The last link makes no request, so that every aborted wait is delivered within the turn.
  void serve(std::size_t requests) {
    asio::post(strand, [self = this->shared_from_this(), requests] {
      if (requests != 0) {
        self->aborted += self->use.on_request(*self);
        self->serve(requests - 1);
      } else if (self->delivered != self->aborted) {
        self->serve(0);
      } else if (--self->server.busy == 0) {
        self->server.io.stop();
      }
    });
  }

  host& server;
  asio::any_io_executor strand;
  Use use;
  std::size_t aborted = 0;
  std::size_t delivered = 0;
};

template <class Use>
class population {
 public:
  explicit population(std::size_t threads) : server_(threads), threads_(threads) {}

  void connect() { all_.push_back(std::make_shared<connection<Use>>(server_)); }

  /// CPU time on one thread, and wall time on several.
  double take_turn(std::size_t requests_each) {
    // In any fixed order, a heap of equal timeouts would meet its best case.
    std::ranges::shuffle(all_, random_);
    server_.busy = all_.size();
    server_.io.restart();
    for (const auto& each : all_) each->serve(requests_each);
    const auto run = [this](std::size_t /*thread*/) { server_.io.run(); };
    const double spent = threads_ == 1 ? cpu_ns([&] { run(0); }) : wall_ns_on(threads_, run);
    check(server_.busy == 0, "every request was served, and every aborted wait delivered");
    return per(spent, requests_each * all_.size());
  }

 private:
  host server_;
  std::size_t threads_;
  std::vector<std::shared_ptr<connection<Use>>> all_;
  std::mt19937 random_{1};
};

template <class Use>
method using_timer(const char* name, std::size_t count, std::size_t threads = 1) {
  const auto connections = std::make_shared<population<Use>>(threads);
  const std::size_t each = std::max<std::size_t>(8, 10'000 * threads / count);
  return {name, [=] { return connections->take_turn(each); }, count,
          [=] { connections->connect(); }};
}

std::size_t rounds_for(std::size_t count) { return scaled(count > 1000 ? 15 : 60); }

template <template <class> class Use, std::size_t Threads = 1>
figures beside_steady_timer(std::size_t count) {
  return compare({using_timer<no_timer>("bare", count, Threads),
                  using_timer<Use<floor_timer>>("floor", count, Threads),
                  using_timer<Use<steady_timer>>("steady_timer", count, Threads),
                  using_timer<Use<wheel_timer>>("wheel_timer", count, Threads)},
                 rounds_for(count), 1);
}

template <class Use>
double bytes_each(std::size_t count) {
  const std::size_t before = heap_bytes();
  population<Use> connections(1);
  for (std::size_t i = 0; i < count; ++i) connections.connect();
  connections.take_turn(1);
  return per(heap_bytes() - before, count);
}

figures bytes(std::size_t count) {
  const double bare = bytes_each<no_timer>(count);
  return {{"bare", bare},
          {"steady_timer", bytes_each<rearmed<steady_timer>>(count) - bare},
          {"wheel_timer", bytes_each<rearmed<wheel_timer>>(count) - bare}};
}

const suite registered([] {
  for (const std::size_t count : {100UL, 10'000UL}) {
    add("strands/rearmed", count, beside_steady_timer<rearmed>, 3);
    add("strands/made_anew", count, beside_steady_timer<made_anew>, 3);
    add("strands/two_threads", count, beside_steady_timer<rearmed, 2>, 3);
    add("strands/awaited", count, beside_steady_timer<awaited>, 3);
  }
  add("strands/bytes", 100'000, bytes, 1);
});

}  // namespace
}  // namespace bench
