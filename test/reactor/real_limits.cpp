// No limit blames a peer whose reply is waiting in the reactor. CI runs this on each kind.

#include <tickwheel/tickwheel.hpp>

#include "support/real_context.hpp"

#include <deque>

#if defined(__unix__)
#include <sys/resource.h>
#endif

BOOST_AUTO_TEST_SUITE(real_limits_tests)

namespace {

/// Far more than the reactor reports in one pass, each under one kind of limit.
struct limited_reads : real_context {
  static constexpr std::size_t count = 450;

  limited_reads() {
    for (std::size_t i = 0; i < count; ++i) links.emplace_back(asio::make_strand(io));
  }

  void start(std::size_t kind, nanoseconds limit) {
    reaper.set_limits({.reader_idle = limit});
    due = steady_clock::now() + limit;
    for (std::size_t i = 0; i < count; ++i) {
      connection& link = links[i];
      const auto blame = [this](auto... /*event*/) { results.emplace_back(error::idle); };
      if (kind == 0) link.async_read(deadline(due, note(results)));
      if (kind == 1) {
        async_retry(
            io, {.max_attempts = 1, .deadline = due},
            [&link] { return link.async_read(asio::deferred); }, note(results));
      }
      if (kind == 2) {
        streams.emplace_back(link.ours).expires_at(due);
        streams.back().async_read_some(asio::buffer(link.byte), note(results));
      }
      if (kind == 3) {
        idle_watch& watch = watches.emplace_back(reaper.watch(blame));
        link.async_read([this, &watch](error_code ec, std::size_t) {
          watch.reset();
          note(results)(ec);
        });
      }
      if (kind == 4) {
        idle_timer& timer = timers.emplace_back(link.ours.get_executor(), limit);
        timer.async_wait([blame](error_code ec) {
          if (!ec) blame();
        });
        link.async_read([this, &timer](error_code ec, std::size_t) {
          timer.cancel();
          note(results)(ec);
        });
      }
    }
  }

  std::deque<connection> links;
  std::deque<timed_stream<local_socket&>> streams;
  std::deque<idle_timer> timers;
  idle_reaper reaper{io, {}};
  std::deque<idle_watch> watches;
  steady_clock::time_point due;
  codes results;
};

}  // namespace

// The loop is steadily late, so it sees no stall. The replies are sent in the pass of the deadline.
BOOST_AUTO_TEST_CASE(on_a_busy_loop_no_limit_blames_a_reply_that_came_in_time) {
  for (std::size_t kind = 0; kind < 5; ++kind) {
    limited_reads c;
    c.start(kind, 300ms);
    bool replied = false;
    const std::function<void()> pass = [&] {
      async_sleep(c.io, 0s, asio::detached);
      if (!replied && steady_clock::now() > c.due - 40ms) {
        for (connection& link : c.links) link.reply();
        replied = true;
        std::this_thread::sleep_until(c.due);
      }
      std::this_thread::sleep_for(20ms);
      if (c.results.size() < limited_reads::count) asio::post(c.io, pass);
    };
    pass();
    c.io.run();
    BOOST_TEST_CONTEXT("kind " << kind) { CHECK_EACH(c.results, codes(limited_reads::count, ok)); }
  }
}

// UBSan needs descriptors of its own, to check a virtual call.
#if defined(__unix__) && !defined(TICKWHEEL_TEST_SANITIZED)
BOOST_FIXTURE_TEST_CASE(a_silent_peer_is_blamed_even_when_descriptors_have_run_out, real_context) {
  connection link(io.get_executor());
  codes results;
  link.async_read(timeout(5ms, note(results)));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{3, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  io.run();
  setrlimit(RLIMIT_NOFILE, &usual);
  CHECK_EACH(results, codes{error::timeout});
}
#endif

BOOST_AUTO_TEST_SUITE_END()
