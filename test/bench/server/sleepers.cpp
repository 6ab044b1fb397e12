// Waits that fire: connections that sleep again and again.

#include "support/asio_loop.hpp"
#include "support/paired.hpp"

#include <tickwheel/async_sleep.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace bench {
namespace {

/// What the sleepers of one method share.
struct dormitory {
  dormitory(std::size_t count, bool on_strands)
      : executors(count, asio::any_io_executor(io.get_executor())),
        varied(count > 1000),
        each(varied ? 6 : 30) {
    if (on_strands) std::ranges::generate(executors, [this] { return asio::make_strand(io); });
  }

  microseconds delay() { return varied ? 5ms + microseconds(random() % 10'000) : 1ms; }

  asio::io_context io{1};
  std::vector<asio::any_io_executor> executors;
  std::minstd_rand random{1};
  bool varied;
  std::size_t each;
  std::size_t woken = 0;
};

template <class Timer>
struct with_callbacks : std::enable_shared_from_this<with_callbacks<Timer>> {
  with_callbacks(dormitory& owner, const asio::any_io_executor& ex) : home(owner), timer(ex) {}

  static void start(dormitory& home, const asio::any_io_executor& ex) {
    std::make_shared<with_callbacks>(home, ex)->sleep(home.each);
  }

  void sleep(std::size_t left) {
    if (left == 0) return;
    timer.expires_after(home.delay());
    timer.async_wait([self = this->shared_from_this(), left](error_code /*ec*/) {
      ++self->home.woken;
      self->sleep(left - 1);
    });
  }

  dormitory& home;
  Timer timer;
};

template <class Timer>
asio::awaitable<void> wait_on_timer(dormitory& home) {
  Timer timer(co_await asio::this_coro::executor);
  for (std::size_t left = home.each; left != 0; --left, ++home.woken) {
    timer.expires_after(home.delay());
    co_await timer.async_wait(asio::use_awaitable);
  }
}

asio::awaitable<void> call_async_sleep(dormitory& home) {
  for (std::size_t left = home.each; left != 0; --left, ++home.woken) {
    co_await tickwheel::async_sleep(home.delay(), asio::use_awaitable);
  }
}

template <asio::awaitable<void> (*Body)(dormitory&)>
void spawn(dormitory& home, const asio::any_io_executor& ex) {
  asio::co_spawn(ex, Body(home), asio::detached);
}

template <bool OnStrands>
method sleeping(const char* name, std::size_t count,
                void (*start)(dormitory&, const asio::any_io_executor&)) {
  return {name, [home = std::make_shared<dormitory>(count, OnStrands), start] {
            home->woken = 0;
            for (const auto& ex : home->executors) start(*home, ex);
            home->io.restart();
            const double spent = cpu_ns([&] { home->io.run(); });
            check(home->woken == home->each * home->executors.size(),
                  "every sleeper woke each time");
            return per(spent, home->woken);
          }};
}

/// The whole cost of a wait, so the bare program is nothing.
template <bool OnStrands>
figures sleepers(std::size_t count) {
  return compare(
      {{"bare", [] { return 0.0; }},
       sleeping<OnStrands>("steady_callback", count, with_callbacks<steady_timer>::start),
       sleeping<OnStrands>("callback", count, with_callbacks<wheel_timer>::start),
       sleeping<OnStrands>("steady_coroutine", count, spawn<wait_on_timer<steady_timer>>),
       sleeping<OnStrands>("coroutine", count, spawn<wait_on_timer<wheel_timer>>),
       sleeping<OnStrands>("async_sleep", count, spawn<call_async_sleep>)},
      scaled(count > 1000 ? 5 : 15), 1);
}

const suite registered([] {
  for (const std::size_t count : {100UL, 20'000UL}) {
    add("sleepers/cpu", count, sleepers<true>, 3);
    add("sleepers/no_strands", count, sleepers<false>, 3);
  }
});

}  // namespace
}  // namespace bench
