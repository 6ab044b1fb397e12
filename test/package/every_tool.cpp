// Uses every tool once on the real clock, and exits with 0 if each did its job. It is the program
// that each configuration, way of packaging and platform builds, so keep it cheap to compile.

#include <tickwheel/tickwheel.hpp>

#include "either_asio.hpp"

#include TICKWHEEL_ASIO_HEADER(co_spawn.hpp)
#include TICKWHEEL_ASIO_HEADER(use_awaitable.hpp)

#if defined(BOOST_ASIO_SEPARATE_COMPILATION)
#include <boost/asio/impl/src.hpp>
#endif

#include <algorithm>
#include <array>
#include <cstdio>
#include <list>
#include <map>
#include <string>
#include <thread>

namespace {

using asio::ip::tcp;
using namespace std::chrono_literals;

/// The tools of one connection, which share its strand.
class tour {
 public:
  tour(asio::any_io_executor strand, tcp::acceptor& acceptor)
      : ex_(std::move(strand)), acceptor_(acceptor) {}

  void start() {
    asio::post(ex_, [this] {
      use_timers();
      use_limits();
      use_retries();
      use_collections();
      use_coroutines();
    });
  }

  [[nodiscard]] bool passed() const {
    bool all = !done_.empty();
    for (const auto& [name, done] : done_) {
      if (!done) std::fprintf(stderr, "%s did not do its job\n", name.c_str());
      all = all && done;
    }
    return all;
  }

 private:
  /// A handler that passes `name` if it gets `wanted`. It is one type, to be instantiated once.
  struct expectation {
    void operator()(error_code ec, auto&&... /*results*/) const { *done = ec == wanted; }

    bool* done;
    error_code wanted;
  };

  expectation expect(const char* name, error_code wanted = {}) { return {&done_[name], wanted}; }

  /// A socket whose peer never sends.
  tcp::socket silent_socket() {
    tcp::socket socket(ex_);
    socket.connect(acceptor_.local_endpoint());
    peers_.push_back(acceptor_.accept());
    return socket;
  }

  void use_timers() {
    timer_.async_wait(expect("wheel_timer"));
    cancelled_.async_wait(expect("wheel_timer::cancel", asio::error::operation_aborted));
    cancelled_.cancel();
    wall_.async_wait(expect("wall_timer"));
    idle_.touch();
    idle_.async_wait(expect("idle_timer"));
    ticker_.async_wait(expect("wheel_ticker"));
    tickwheel::async_sleep(ex_, 1ms, expect("async_sleep"));
    tickwheel::async_sleep_until(ex_, tickwheel::time_budget(ex_, 1ms).expiry(),
                                 expect("async_sleep_until"));
  }

  void use_limits() {
    socket_.async_read_some(asio::buffer(byte_),
                            tickwheel::timeout(1ms, expect("timeout", tickwheel::error::timeout)));
    tickwheel::async_sleep(ex_, 1ms, tickwheel::abandon_on_cancel(expect("abandon_on_cancel")));
    idle_stream_.set_read_idle(1ms);
    idle_stream_.async_read_some(asio::buffer(byte_),
                                 expect("timed_stream", tickwheel::error::idle));
    slow_stream_.set_min_read_rate({.bytes_per_second = 1000, .grace = 1ms});
    slow_stream_.async_read_some(asio::buffer(byte_),
                                 expect("min_rate", tickwheel::error::too_slow));
#if !defined(TICKWHEEL_STANDALONE_ASIO)
    tcp_stream_.expires_after(1ms);
    tcp_stream_.async_read_some(asio::buffer(byte_),
                                expect("tcp_stream", boost::beast::error::timeout));
#endif
    const auto reap = [this, reaped = expect("idle_reaper")](tickwheel::idle_event /*event*/) {
      reaped({});
      watch_.reset();
    };
    const tickwheel::idle_history history = reaper_.watch(reap).history();
    watch_ = reaper_.watch(ex_, reap, history);
  }

  /// The first attempt hangs until it is cancelled, and the second succeeds.
  void use_retries() {
    const auto attempt = [this](const tickwheel::attempt_info& info) {
      return tickwheel::async_sleep(ex_, info.number == 1 ? 1h : 0h, asio::deferred);
    };
    tickwheel::async_retry(ex_, {.initial = 1ms, .max_attempts = 0, .attempt_limit = 20ms}, attempt,
                           expect("async_retry"));
    tickwheel::async_hedge(ex_, {.delay = 1ms}, attempt, expect("async_hedge"));
  }

  void use_collections() {
    queue_.push_after(1ms, 1);
    queue_.async_pop(expect("delay_queue"));
    map_.insert_or_assign(1, 1);
    tasks_.schedule_after(1ms, [ran = expect("task_scheduler")] { ran({}); });
  }

  void use_coroutines() {
#if defined(TICKWHEEL_HAS_CO_AWAIT)
    const auto sleep = []() -> asio::awaitable<void> {
      co_await tickwheel::timeout(1ms, tickwheel::async_sleep(1h, asio::use_awaitable));
    };
    asio::co_spawn(ex_, sleep, [done = &done_["coroutine"]](const std::exception_ptr& failure) {
      try {
        if (failure) std::rethrow_exception(failure);
      } catch (const system_error& thrown) {
        *done = thrown.code() == tickwheel::error::timeout;
      }
    });
#endif
  }

  asio::any_io_executor ex_;
  tcp::acceptor& acceptor_;
  std::map<std::string, bool> done_;
  std::array<char, 1> byte_{};
  std::list<tcp::socket> peers_;

  tickwheel::wheel_timer timer_{ex_, 1ms};
  tickwheel::wheel_timer cancelled_{ex_, 1h};
  tickwheel::wall_timer wall_{ex_, tickwheel::wall_now(ex_) + 1ms};
  tickwheel::idle_timer idle_{ex_, 1ms};
  tickwheel::wheel_ticker ticker_{ex_, 1ms};
  tcp::socket socket_ = silent_socket();
  tickwheel::timed_stream<tcp::socket> idle_stream_{silent_socket()};
  tickwheel::timed_stream<tcp::socket> slow_stream_{silent_socket()};
#if !defined(TICKWHEEL_STANDALONE_ASIO)
  tickwheel::tcp_stream tcp_stream_{silent_socket()};
#endif
  tickwheel::idle_reaper reaper_{ex_, {.all_idle = 1ms}};
  tickwheel::idle_watch watch_;
  tickwheel::delay_queue<int> queue_{ex_};
  tickwheel::expiring_map<int, int> map_{
      ex_, 1ms, [expired = expect("expiring_map")](int /*key*/, int /*value*/) { expired({}); }};
  tickwheel::task_scheduler tasks_{ex_};
};

void run(asio::io_context& io) {
#if defined(BOOST_ASIO_DISABLE_THREADS)
  io.run();
#else
  std::array<std::thread, 3> threads;
  for (std::thread& thread : threads) thread = std::thread([&io] { io.run(); });
  for (std::thread& thread : threads) thread.join();
#endif
}

bool tools_work() {
  asio::io_context io;
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::list<tour> tours;
  for (int i = 0; i < 16; ++i) tours.emplace_back(asio::make_strand(io), acceptor).start();
  const tickwheel::lag_monitor lag(io, 1ms);
  run(io);
  return lag.recent() > 0s &&
         std::all_of(tours.begin(), tours.end(), [](const tour& each) { return each.passed(); });
}

/// Also logs one warning, of a refused wait.
bool virtual_time_and_reports_work() {
  const tickwheel::wheel_options options{.max_pending = 1,
                                         .clock = std::make_shared<tickwheel::virtual_clock>()};
  asio::io_context io;
  asio::io_context other;
  const auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(io, options);
  asio::make_service<tickwheel::wheel_timer_service>(other, options);
  tickwheel::wheel_timer timer(io, 1h);
  for (int i = 0; i < 2; ++i) timer.async_wait([](error_code /*ec*/) {});
  const bool described = wheel.describe_pending().starts_with("1 pending");
  tickwheel::run_virtual(other);
  const std::string metrics = tickwheel::to_prometheus(wheel.stats());
  return described && metrics.find("\ntickwheel_fired_total 1\n") != std::string::npos;
}

}  // namespace

int main() { return tools_work() && virtual_time_and_reports_work() ? 0 : 1; }
