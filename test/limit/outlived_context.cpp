// The handler is bound to another context, which runs after the operation's own has been destroyed.
// AddressSanitizer sees any use of the one that has gone.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(outlived_context_tests)

namespace {

enum class tool : std::uint8_t { timeout, deadline, unlimited, foreign, coroutine, retry, hedge };

awaitable<void> readable(tcp::socket& socket) {
  co_await socket.async_wait(tcp::socket::wait_read, use_awaitable);
}

/// A wait for a socket on a strand of `own`, with its handler on `other`.
struct two_contexts {
  /// If `owned`, only the handler keeps the socket.
  explicit two_contexts(tool which, bool owned = false) {
    const asio::any_io_executor strand = asio::make_strand(own->io);
    sockets = std::make_shared<std::pair<tcp::socket, tcp::socket>>(socket_pair(strand));
    tcp::socket& socket = sockets->first;
    const auto done = [this, alive = witness, kept = owned ? sockets : nullptr](
                          const auto& failure) { results.push_back(detail::code_of(failure)); };
    start(which, socket,
          asio::bind_executor(other.io, asio::bind_cancellation_slot(signal.slot(), done)));
    other.poll();
    own->poll();
  }

  template <class Handler>
  void start(tool which, tcp::socket& socket, Handler handler) {
    const auto wait = [&socket](auto token) {
      return socket.async_wait(tcp::socket::wait_read, std::move(token));
    };
    const auto ex = socket.get_executor();
    switch (which) {
      case tool::timeout:
        return wait(timeout(1s, handler));
      case tool::deadline:
        return wait(deadline(own->start + 1s, handler));
      case tool::unlimited:
        return wait(timeout(std::chrono::hours::max(), handler));
      case tool::foreign:
        return wait(timeout(other.io, 1s, handler));
      case tool::coroutine:
        return asio::co_spawn(ex, readable(socket), timeout(1s, handler));
      case tool::retry:
        return async_retry(
            ex, {.initial = 1s, .jitter = jitter_mode::none, .attempt_limit = 1s},
            [wait] { return wait(asio::deferred); }, handler);
      case tool::hedge:
        return async_hedge(
            ex, {.delay = 500ms, .max_attempts = 9, .attempt_limit = 1s},
            [&socket] { return readable(socket); }, handler);
    }
  }

  void reply() const {
    sockets->second.send(asio::buffer("x", 1));
    sockets->first.wait(tcp::socket::wait_read);
    own->poll();
  }

  void destroy_own() {
    sockets.reset();
    own.reset();
  }

  /// Lets `other` run, and checks that nothing is left.
  void finish() {
    other.run();
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(witness.use_count() == 1);
    BOOST_TEST(other.pending() == 0U);
  }

  std::shared_ptr<int> witness = std::make_shared<int>();
  codes results;
  asio::cancellation_signal signal;
  virtual_context other;
  std::unique_ptr<virtual_context> own = std::make_unique<virtual_context>();
  std::shared_ptr<std::pair<tcp::socket, tcp::socket>> sockets;
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_limit_that_has_passed_does_nothing_and_the_handler_goes_with_its_context) {
  for (const tool which : {tool::timeout, tool::deadline, tool::coroutine, tool::retry}) {
    BOOST_TEST_CONTEXT("tool " << static_cast<int>(which)) {
      two_contexts c(which, true);
      c.own->advance(1s);
      c.destroy_own();
      BOOST_TEST(c.witness.use_count() == 1);
      c.finish();
      BOOST_TEST(c.results.empty());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_result_that_was_on_its_way_arrives) {
  for (const tool which :
       {tool::timeout, tool::deadline, tool::unlimited, tool::foreign, tool::coroutine}) {
    for (const milliseconds first : {0ms, 1000ms}) {
      BOOST_TEST_CONTEXT("tool " << static_cast<int>(which) << " after " << first.count()) {
        two_contexts c(which);
        c.own->advance(first);
        c.reply();
        c.destroy_own();
        c.finish();
        CHECK_EACH(c.results, codes{ok});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_timeout_that_was_on_its_way_arrives) {
  for (const tool which : {tool::timeout, tool::deadline, tool::foreign, tool::coroutine}) {
    BOOST_TEST_CONTEXT("tool " << static_cast<int>(which)) {
      two_contexts c(which);
      c.own->advance(1s);
      c.other.advance(1s);
      c.own->poll();
      c.destroy_own();
      c.finish();
      CHECK_EACH(c.results, codes{error::timeout});
    }
  }
}

BOOST_AUTO_TEST_CASE(a_retry_or_a_hedge_goes_no_further_at_whichever_step) {
  for (const tool which : {tool::retry, tool::hedge}) {
    for (int seconds = 0; seconds < 3; ++seconds) {
      for (int turns = 0; turns < 3; ++turns) {
        BOOST_TEST_CONTEXT("tool " << static_cast<int>(which) << ", " << seconds << ", " << turns) {
          two_contexts c(which);
          const auto take_turns = [&c](int count) {
            for (int i = 0; i < count; ++i) {
              c.other.poll();
              c.own->poll();
            }
          };
          for (int i = 0; i < seconds; ++i) {
            take_turns(3);
            c.own->advance(1s);
          }
          take_turns(turns);
          c.destroy_own();
          c.signal.emit(asio::cancellation_type::terminal);
          c.finish();
          BOOST_TEST(c.results.empty());
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_retry_on_two_contexts_that_both_last_completes) {
  for (const tool which : {tool::retry, tool::hedge}) {
    two_contexts c(which);
    c.reply();
    for (int i = 0; i < 3; ++i) {
      c.other.poll();
      c.own->poll();
    }
    CHECK_EACH(c.results, codes{ok});
    c.destroy_own();
    c.finish();
  }
}

BOOST_AUTO_TEST_SUITE_END()
