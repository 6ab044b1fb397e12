#pragma once

// A server that counts hits on keys, with a context on each core. A client sends a key on a line,
// and gets its count. Each key belongs to one core, so no count needs a lock: the connection moves
// to that core, and stays until it asks for another's key.
//
// It starts no thread and listens on no port, so a test can run it on a virtual clock.

#include <tickwheel/expiring_map.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/lag_monitor.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/to_prometheus.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <deque>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace example::per_core {

namespace asio = boost::asio;
using asio::ip::tcp;
using std::chrono::nanoseconds;
using namespace std::chrono_literals;

struct settings {
  unsigned cores = 2;
  nanoseconds idle = 60s;        ///< Without a whole request. A quarter of it under strain.
  nanoseconds lifetime = 1h;     ///< Of a connection, on all cores together.
  nanoseconds busy_lag = 200ms;  ///< Past it a core refuses requests. Half of it is strain.
  nanoseconds grace = 10s;       ///< How long a drain may take.
};

/// What one thread owns. Others may only post to `io`, and ask `overloaded` and `wheel.stats()`.
class core {
 public:
  core(const settings& config, const tickwheel::wheel_options& options)
      : wheel(asio::make_service<tickwheel::wheel_timer_service>(io, options)), config_(config) {
    adapt();
    // [housekeeping]
    // Neither of these keeps run() from returning once the connections have gone.
    hits.set_background(true);
    chores_.set_background(true);
    chores_.schedule_with_fixed_delay(100ms, 100ms, [this] { adapt(); });
    // [/housekeeping]
  }

  core(const core&) = delete;
  core& operator=(const core&) = delete;

  // A scheduler warns of the tasks that it is destroyed with.
  ~core() { chores_.cancel(); }

  [[nodiscard]] bool overloaded() const noexcept { return lag_.recent() > config_.busy_lag; }

  /// Closes the quiet connections first, and the rest when the grace is over.
  void drain() {
    chores_.cancel();
    reaper.set_limits({.reader_idle = std::clamp(config_.grace / 2, 1ns, config_.idle)});
    chores_.schedule_after(config_.grace, [this] { reaper.set_limits({.max_lifetime = 1ns}); });
  }

  asio::io_context io{1};
  tickwheel::wheel_timer_service& wheel;
  tickwheel::idle_reaper reaper{io, {}};
  tickwheel::expiring_map<std::string, std::uint64_t> hits{
      io, 10min, nullptr, {.max_size = 100'000, .when_full = tickwheel::when_full::evict}};

 private:
  // [adapt]
  void adapt() {
    const bool strained = lag_.recent() > config_.busy_lag / 2;
    const nanoseconds idle = strained ? std::max(config_.idle / 4, 1ns) : config_.idle;
    // Setting the limits visits every watch, so do it only for a change.
    if (std::exchange(idle_in_force_, idle) == idle) return;
    reaper.set_limits({.reader_idle = idle, .max_lifetime = config_.lifetime});
  }
  // [/adapt]

  settings config_;
  nanoseconds idle_in_force_{};
  tickwheel::lag_monitor lag_{io, 25ms};
  tickwheel::task_scheduler chores_{io};
};

class server {
 public:
  /// `clock` is null for the real one.
  explicit server(const settings& config, std::shared_ptr<tickwheel::virtual_clock> clock = {}) {
    const tickwheel::wheel_options options{.single_threaded = true, .clock = std::move(clock)};
    while (cores_.size() < config.cores) {
      work_->push_back(asio::make_work_guard(cores_.emplace_back(config, options).io));
    }
  }

  server(const server&) = delete;
  server& operator=(const server&) = delete;

  // Connections that are left go with their contexts, and must not then hold work on another.
  ~server() {
    if (const auto work = work_in_use_.lock()) work->clear();
  }

  /// Run each on a thread of its own. They all return once a drain is over.
  [[nodiscard]] asio::io_context& context(std::size_t index) { return cores_.at(index).io; }

  // Call the next three on one thread, and `adopt` not after `drain`.

  /// Where to accept the next connection.
  [[nodiscard]] asio::io_context& next_context() { return context(accepted_++ % cores_.size()); }

  /// Serves a socket of one of the contexts.
  void adopt(tcp::socket socket) {
    const auto* const home = &asio::query(socket.get_executor(), asio::execution::context);
    std::size_t index = 0;
    while (&context(index) != home) ++index;
    start(index, connection(std::move(socket), work_));
  }

  void drain() {
    if (!work_) return;
    for (core& each : cores_) asio::post(each.io, [&each] { each.drain(); });
    work_.reset();
  }

 private:
  /// Keeps every core running, since a connection may move to any. The connections share it.
  using all_work = std::vector<asio::executor_work_guard<asio::io_context::executor_type>>;

  struct connection {
    connection(tcp::socket peer, std::shared_ptr<all_work> shared)
        : socket(std::move(peer)), work(std::move(shared)) {}

    tcp::socket socket;
    std::shared_ptr<all_work> work;
    std::string input;
    tickwheel::idle_history history;
  };

  static constexpr std::size_t longest_line = 1024;

  void start(std::size_t index, connection peer) {
    asio::co_spawn(context(index), serve(index, std::move(peer)), [](std::exception_ptr failure) {
      try {
        if (failure) std::rethrow_exception(std::move(failure));
      } catch (const boost::system::system_error&) {  // NOLINT(bugprone-empty-catch)
        // The peer left, sent too long a line, or was closed by the reaper.
      }
    });
  }

  /// One stay on a core.
  asio::awaitable<void> serve(std::size_t index, connection peer) {
    core& here = cores_[index];
    // [arrive]
    const auto close = [&peer](tickwheel::idle_event /*event*/) { peer.socket.close(); };
    tickwheel::idle_watch watch = here.reaper.watch(here.io.get_executor(), close, peer.history);
    // [/arrive]
    for (;;) {
      const std::size_t length = co_await asio::async_read_until(
          peer.socket, asio::dynamic_buffer(peer.input, longest_line), '\n', asio::use_awaitable);
      watch.touch_read();
      const std::string key = peer.input.substr(0, peer.input.find_first_of("\r\n"));
      if (key.starts_with("GET /metrics ")) co_return co_await send_metrics(peer);

      const std::size_t owner = owner_of(key);
      std::string reply = "busy\n";
      // [hand_over]
      if (!cores_[owner].overloaded()) {
        if (owner != index) {
          // The request goes along, still in `peer.input`.
          peer.history = watch.history();
          watch.reset();
          const tcp protocol = peer.socket.local_endpoint().protocol();
          peer.socket = tcp::socket(context(owner), protocol, peer.socket.release());
          co_return start(owner, std::move(peer));
        }
        const std::uint64_t count = ++*here.hits.touch_or_emplace(key);
        reply = std::to_string(count) + " on core " + std::to_string(index) + "\n";
      }
      // [/hand_over]
      peer.input.erase(0, length);
      co_await asio::async_write(peer.socket, asio::buffer(reply), asio::use_awaitable);
    }
  }

  /// Never refused: it is most wanted under overload.
  asio::awaitable<void> send_metrics(connection& peer) {
    // Closing with some of the request unread would reset the connection.
    co_await asio::async_read_until(peer.socket, asio::dynamic_buffer(peer.input, 8 * longest_line),
                                    "\r\n\r\n", asio::use_awaitable);
    // [metrics]
    std::vector<std::pair<tickwheel::wheel_stats, tickwheel::metric_labels>> wheels;
    wheels.reserve(cores_.size());
    for (const core& each : cores_) {
      wheels.push_back({each.wheel.stats(), {{"core", std::to_string(wheels.size())}}});
    }
    const std::string page = tickwheel::to_prometheus(wheels);
    // [/metrics]
    const std::string response =
        "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n" + page;
    co_await asio::async_write(peer.socket, asio::buffer(response), asio::use_awaitable);
  }

  [[nodiscard]] std::size_t owner_of(const std::string& key) const noexcept {
    const auto add = [](std::size_t sum, unsigned char byte) { return (sum * 31) + byte; };
    return std::accumulate(key.begin(), key.end(), std::size_t{0}, add) % cores_.size();
  }

  std::deque<core> cores_;
  std::shared_ptr<all_work> work_ = std::make_shared<all_work>();
  std::weak_ptr<all_work> work_in_use_ = work_;
  std::size_t accepted_ = 0;
};

}  // namespace example::per_core
