// Lateness on a saturated loop, and the I/O that is left: 50,000 deadlines a second beside 200
// socket pairs that take 100 us a message.

#include "../../support/silent_layer.hpp"
#include "support/asio_loop.hpp"

#include <tickwheel/tickwheel.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>
#include <concepts>
#include <deque>

namespace bench {
namespace {

using socket = asio::local::stream_protocol::socket;

constexpr std::size_t per_second = 50'000;
constexpr auto lead = 1200ms;  // For setting up, and for the load to settle.
constexpr auto span = 1500ms;
constexpr std::size_t deadlines = per_second * span.count() / 1000;

/// The load, and the record of what was delivered.
class server {
 public:
  explicit server(asio::any_io_executor ex) : executor(std::move(ex)) {}

  [[nodiscard]] time_point due(std::size_t i) const {
    return origin_ + lead + (static_cast<long>(i) * microseconds(million / per_second));
  }

  [[nodiscard]] steady::duration time_left(std::size_t i) const { return due(i) - steady::now(); }

  [[nodiscard]] asio::any_io_executor strand() const {
    if (const auto* const io = executor.target<asio::io_context::executor_type>()) {
      return asio::make_strand(*io);
    }
    return asio::make_strand(executor);
  }

  void note(time_point deadline) {
    const double late = to_ns(steady::now() - deadline);
    if (late < 0) ++early_;
    for (double seen = worst_; late > seen && !worst_.compare_exchange_weak(seen, late);) {
    }
    ++delivered_;
  }

  auto handler(std::size_t i) {
    return [this, i](auto&&... /*results*/) { note(due(i)); };
  }

  /// Starts the load, has `run(wait)` run the loop until `wait` returns, and reports.
  template <class Run>
  figures measure(Run run) {
    for (int i = 0; i < 200; ++i) {
      socket& near = sockets_.emplace_back(executor);
      socket& far = sockets_.emplace_back(executor);
      asio::local::connect_pair(near, far);
      far.send(asio::buffer("x", 1));
      for (socket* end : {&near, &far}) asio::co_spawn(executor, echo(*end), asio::detached);
    }
    figures result;
    run([&] {
      std::this_thread::sleep_until(due(0));
      const std::size_t served = served_;
      std::this_thread::sleep_until(due(deadlines));
      result["messages_per_second"] = per(served_ - served, 1) * 1e9 / to_ns(span);
      // The reactor reports 128 sockets at a time.
      result["pass"] = 128e9 / result["messages_per_second"];
      const time_point give_up = steady::now() + 20s;
      while (delivered_ < deadlines && steady::now() < give_up) std::this_thread::sleep_for(5ms);
    });
    check(delivered_ == deadlines && early_ == 0, "every deadline came once, and none early");
    result["lateness"] = worst_;
    return result;
  }

  const asio::any_io_executor executor;

 private:
  asio::awaitable<void> echo(socket& end) {
    for (char byte = 0;; ++served_) {
      co_await end.async_read_some(asio::buffer(&byte, 1), asio::use_awaitable);
      for (const time_point until = steady::now() + 100us; steady::now() < until;) {
      }
      co_await end.async_write_some(asio::buffer(&byte, 1), asio::use_awaitable);
    }
  }

  time_point origin_ = steady::now();
  std::deque<socket> sockets_;
  std::atomic<std::size_t> served_ = 0;
  std::atomic<std::size_t> delivered_ = 0;
  std::atomic<std::size_t> early_ = 0;
  std::atomic<double> worst_ = 0;
};

// Each tool is a class whose constructor sets every deadline.

template <class Timer, bool OnStrands>
struct callbacks {
  explicit callbacks(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      timers.emplace_back(OnStrands ? s.strand() : s.executor, s.due(i)).async_wait(s.handler(i));
    }
  }

  std::deque<Timer> timers;
};

template <class Timer>
struct coroutines {
  explicit coroutines(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      asio::co_spawn(s.executor, sleep(s, i), asio::detached);
    }
  }

  static asio::awaitable<void> sleep(server& s, std::size_t i) {
    Timer timer(s.executor, s.due(i));
    co_await timer.async_wait(asio::use_awaitable);
    s.note(s.due(i));
  }
};

/// A timeout written by hand, which is what `timeouts` and `streams` replace.
struct cancellers {
  explicit cancellers(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      steady_timer& operation = timers.emplace_back(s.strand(), 1h);
      operation.async_wait(s.handler(i));
      timers.emplace_back(operation.get_executor(), s.due(i)).async_wait([&operation](auto /*ec*/) {
        operation.cancel();
      });
    }
  }

  std::deque<steady_timer> timers;
};

struct idle_timers {
  explicit idle_timers(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      all.emplace_back(s.strand(), s.time_left(i)).async_wait(s.handler(i));
    }
  }

  std::deque<tickwheel::idle_timer> all;
};

struct wall_timers {
  explicit wall_timers(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      // In this order, so that the time between the two readings makes none early.
      const steady::duration left = s.time_left(i);
      all.emplace_back(s.strand(), std::chrono::system_clock::now() + left)
          .async_wait(s.handler(i));
    }
  }

  std::deque<tickwheel::wall_timer> all;
};

struct tickers {
  explicit tickers(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      all.emplace_back(s.strand(), 1s, tickwheel::missed_tick::skip, s.due(i))
          .async_wait(s.handler(i));
    }
  }

  std::deque<tickwheel::wheel_ticker> all;
};

struct timeouts {
  explicit timeouts(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      tickwheel::async_sleep(s.strand(), 1h, tickwheel::deadline(s.due(i), s.handler(i)));
    }
  }
};

/// One attempt that never ends, under the policy's deadline.
template <class Policy>
struct attempts {
  explicit attempts(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      const asio::any_io_executor strand = s.strand();
      const auto attempt = [strand] { return tickwheel::async_sleep(strand, 1h, asio::deferred); };
      const Policy policy{.max_attempts = 1, .deadline = s.due(i)};
      if constexpr (std::same_as<Policy, tickwheel::retry_policy>) {
        tickwheel::async_retry(strand, policy, attempt, s.handler(i));
      } else {
        tickwheel::async_hedge(strand, policy, attempt, s.handler(i));
      }
    }
  }
};

struct streams {
  explicit streams(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      all.emplace_back(s.strand()).expires_at(s.due(i));
      all.back().async_read_some(asio::buffer(&byte, 1), s.handler(i));
    }
  }

  char byte = 0;
  std::deque<tickwheel::timed_stream<silent_layer>> all;
};

/// A watch's deadline follows from when it began, so each millisecond's share has its own reaper.
struct watches {
  explicit watches(server& s) {
    for (std::size_t i = 0; i < deadlines; ++i) {
      const std::size_t first = i - (i % (per_second / 1000));
      if (i == first) {
        reapers.emplace_back(
            s.executor, tickwheel::reaper_limits{.reader_idle = s.time_left(i), .repeat = false});
      }
      all.push_back(reapers.back().watch(s.strand(), s.handler(first)));
    }
  }

  std::deque<tickwheel::idle_reaper> reapers;
  std::vector<tickwheel::idle_watch> all;
};

struct tasks {
  explicit tasks(server& s) : scheduler(s.strand()) {
    for (std::size_t i = 0; i < deadlines; ++i) scheduler.schedule_at(s.due(i), s.handler(i));
  }

  tickwheel::task_scheduler scheduler;
};

struct values {
  explicit values(server& s) : queue(s.executor) {
    for (std::size_t i = 0; i < deadlines; ++i) queue.push_at(s.due(i), i);
    asio::co_spawn(s.executor, consume(s), asio::detached);
  }

  asio::awaitable<void> consume(server& s) {
    while (true) s.note(s.due(co_await queue.async_pop(asio::use_awaitable)));
  }

  tickwheel::delay_queue<std::size_t> queue;
};

struct entries {
  explicit entries(server& s)
      : map(s.strand(), 1h, [&s](std::size_t i, bool /*value*/) { s.note(s.due(i)); }) {
    for (std::size_t i = 0; i < deadlines; ++i) map.insert_or_assign(i, true, s.time_left(i));
  }

  tickwheel::expiring_map<std::size_t, bool> map;
};

template <class Tool>
figures on_io_context(std::size_t threads) {
  asio::io_context io(static_cast<int>(threads));
  server s(io.get_executor());
  const Tool tool(s);
  return s.measure([&](auto wait) {
    std::vector<std::jthread> runners(threads);
    for (std::jthread& runner : runners) runner = std::jthread([&io] { io.run(); });
    wait();
    io.stop();
  });
}

template <class Tool>
figures on_pool(std::size_t threads) {
  asio::thread_pool pool(threads);
  server s(pool.get_executor());
  const Tool tool(s);
  return s.measure([&](auto wait) {
    wait();
    pool.stop();
    pool.join();
  });
}

template <class Tool>
void add_tool(const std::string& name) {
  add("busy/" + name, 1, on_io_context<Tool>, 3);
  add("busy/" + name, 2, on_io_context<Tool>, 3);
  add("busy_pool/" + name, 2, on_pool<Tool>, 3);
}

const suite registered([] {
  add_tool<callbacks<steady_timer, false>>("steady_timer");
  add_tool<callbacks<steady_timer, true>>("steady_timer_on_strands");
  add_tool<coroutines<steady_timer>>("steady_timer_in_coroutines");
  add_tool<cancellers>("steady_timer_that_cancels");
  add_tool<callbacks<wheel_timer, false>>("wheel_timer");
  add_tool<callbacks<wheel_timer, true>>("wheel_timer_on_strands");
  add_tool<coroutines<wheel_timer>>("wheel_timer_in_coroutines");
  add_tool<idle_timers>("idle_timer");
  add_tool<wall_timers>("wall_timer");
  add_tool<tickers>("wheel_ticker");
  add_tool<timeouts>("timeout");
  add_tool<attempts<tickwheel::retry_policy>>("async_retry");
  add_tool<attempts<tickwheel::hedge_policy>>("async_hedge");
  add_tool<streams>("timed_stream");
  add_tool<watches>("idle_reaper");
  add_tool<tasks>("task_scheduler");
  add_tool<values>("delay_queue");
  add_tool<entries>("expiring_map");
});

}  // namespace
}  // namespace bench
