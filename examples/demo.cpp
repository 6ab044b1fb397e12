// Thousands of loopback clients talk to the echo server, and one in four falls silent. The clients
// judge the server from outside, by the system's clock: it must close exactly those, never early.

#include "common/console.hpp"
#include "common/echo.hpp"

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wheel_ticker.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/thread_pool.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <iomanip>
#include <system_error>
#include <vector>

using namespace example;
using namespace std::chrono_literals;
using boost::system::error_code;
using std::chrono::nanoseconds;
using std::chrono::steady_clock;

namespace {

/// How much longer than is due a client waits for the server. Generous, for a busy machine.
constexpr nanoseconds patience = 5s;

struct settings {
  unsigned clients = 4000;
  nanoseconds duration = 10s;
  nanoseconds idle = 2s;
  nanoseconds pause = 500ms;
};

struct plan {
  steady_clock::time_point talks_until;
  nanoseconds starts_after;
  bool falls_silent;
};

struct tally {
  unsigned finished = 0;
  unsigned talking = 0;
  unsigned silent = 0;
  std::uint64_t echoes = 0;

  unsigned kept = 0;
  unsigned dropped = 0;
  unsigned survived = 0;
  unsigned early = 0;
  unsigned broken = 0;
  std::vector<nanoseconds> lateness;  ///< Of each client that was reaped rightly.
};

/// How many of `wanted` clients the open-file limit has room for, once raised as far as allowed.
unsigned clients_that_fit(unsigned wanted) {
  constexpr rlim_t spare = 32;
  const rlim_t needed = (rlim_t{wanted} * 2) + spare;  // Both ends are in this process.
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read the open-file limit");
  }
  const rlimit raised{std::min(needed, limit.rlim_max), limit.rlim_max};
  if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  if (limit.rlim_cur >= needed) return wanted;
  if (limit.rlim_cur < spare + 8) {
    throw std::runtime_error(join("the open-file limit is ", limit.rlim_cur, ", and at least ",
                                  spare + 8, " is needed; raise it with ulimit -n"));
  }
  const auto fit = static_cast<unsigned>((limit.rlim_cur - spare) / 2);
  say("The open-file limit of ", limit.rlim_cur, " leaves room for ", fit, " clients.");
  return fit;
}

plan plan_for(unsigned index, const settings& config, steady_clock::time_point start) {
  const double place = static_cast<double>(index) / config.clients;
  const auto share = [place](nanoseconds whole) { return round<nanoseconds>(whole * place); };
  const bool falls_silent = index % 4 == 0;
  // The silences are spread out, and the last of them runs out as the demonstration ends.
  const nanoseconds talks = falls_silent ? share(config.duration - config.idle) : config.duration;
  return {start + talks, share(config.pause), falls_silent};
}

asio::awaitable<void> client(tcp::endpoint server, plan script, settings config, tally& score) {
  co_await tickwheel::async_sleep(script.starts_after, asio::use_awaitable);
  tcp::socket socket(co_await asio::this_coro::executor);
  error_code ec;
  const auto token =
      tickwheel::timeout(config.idle + patience, asio::redirect_error(asio::use_awaitable, ec));
  co_await socket.async_connect(server, token);
  if (ec) throw std::runtime_error("cannot connect: " + ec.message());

  char byte = 'x';
  steady_clock::time_point last_spoke;
  ++score.talking;
  for (;;) {
    // Read before sending, so that the server's last touch cannot be earlier.
    last_spoke = steady_clock::now();
    co_await socket.async_write_some(asio::buffer(&byte, 1), token);
    if (!ec) co_await socket.async_read_some(asio::buffer(&byte, 1), token);
    if (ec) break;
    ++score.echoes;
    if (steady_clock::now() + config.pause > script.talks_until) break;
    co_await tickwheel::async_sleep(config.pause, asio::use_awaitable);
  }
  --score.talking;
  if (ec || !script.falls_silent) {
    ++(ec ? score.dropped : score.kept);
    co_return;
  }

  ++score.silent;
  co_await socket.async_read_some(asio::buffer(&byte, 1), token);
  --score.silent;
  const nanoseconds late = steady_clock::now() - last_spoke - config.idle;
  if (ec != asio::error::eof && ec != asio::error::connection_reset) {
    ++score.survived;
  } else if (late < 0s) {
    ++score.early;
  } else {
    score.lateness.push_back(late);
  }
}

asio::awaitable<void> show_progress(const tally& score) {
  tickwheel::wheel_ticker ticker(co_await asio::this_coro::executor, 1s);
  say("  time  talking   silent   reaped   echoes");
  for (std::uint64_t second = 0;;) {
    co_await ticker.async_wait(asio::use_awaitable);
    second += 1 + ticker.missed();
    const auto column = std::setw(9);
    say(std::setw(5), second, 's', column, score.talking, column, score.silent, column,
        score.lateness.size(), column, score.echoes);
  }
}

/// Returns whether the server did right by everyone.
bool show_result(tally& score) {
  std::vector<nanoseconds>& late = score.lateness;
  std::ranges::sort(late);
  say("");
  say("Active clients: ", score.kept, " kept, ", score.dropped, " closed");
  say("Silent clients: ", late.size(), " reaped, ", score.early, " closed early, ", score.survived,
      " survived");
  if (score.broken != 0) say("Clients that could not run: ", score.broken);
  if (!late.empty()) {
    say("Reaped after the limit by: least ", describe(late.front()), ", median ",
        describe(late[late.size() / 2]), ", 99th percentile ",
        describe(late[late.size() * 99 / 100]), ", most ", describe(late.back()));
  }
  const bool passed = score.dropped + score.early + score.survived + score.broken == 0;
  say(passed ? "PASSED" : "FAILED");
  return passed;
}

}  // namespace

int main(int argc, char** argv) try {
  settings config;
  if (!parse_command_line(
          argc, argv, "Checks that an echo server closes its silent clients, and only those.",
          {number_option("clients", config.clients, "fewer if files run short", 4, 20'000),
           duration_option("duration", config.duration, "how long the active clients talk"),
           duration_option("idle", config.idle, "the server's idle limit"),
           duration_option("pause", config.pause, "between a client's messages")})) {
    return 0;
  }
  if (config.duration <= config.idle) throw usage_error("--duration must be longer than --idle");
  config.clients = clients_that_fit(config.clients);

  asio::thread_pool server_thread(1);
  tcp::acceptor acceptor =
      listen_on(server_thread.get_executor(), {asio::ip::address_v4::loopback(), 0});
  const tcp::endpoint server = acceptor.local_endpoint();
  start_echo_server(std::move(acceptor), config.idle, [](const tcp::socket&) {});
  say(config.clients, " clients send a byte every ", describe(config.pause),
      "; one in four will fall silent. The idle limit is ", describe(config.idle), ".");

  tally score;
  asio::io_context io;
  const auto finish = [&](const std::exception_ptr& failure) {
    if (failure && score.broken++ == 0) log_failure(failure);
    if (++score.finished == config.clients) io.stop();
  };
  const auto start = steady_clock::now();
  for (unsigned i = 0; i < config.clients; ++i) {
    asio::co_spawn(io, client(server, plan_for(i, config, start), config, score), finish);
  }
  asio::co_spawn(io, show_progress(score), &rethrow);
  io.run();
  return show_result(score) ? 0 : 1;
} catch (const std::exception& error) {
  return report(error);
}
