// Random programs, run on `steady_timer` and on the wheel, must give each handler the same result,
// and the same order wherever a program could rely on one.
//
// A program is a series of rounds. A round starts waits and reads, makes sockets ready, cancels,
// posts, stops the context and stalls it, and then runs until only distant waits are left. The
// differences that docs/migrating.md lists are allowed for here, each where it says "Differs".

#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/local_pair.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(differential_tests)

namespace {

struct observed {
  std::map<int, std::string> results;  // By handler.
  numbers counts;                      // That the cancelling calls returned.
  std::map<std::string, numbers> orders;
};

template <class Timer>
class program {
 public:
  explicit program(unsigned seed) : random_(seed) {
    for (int i = 0; i < 2; ++i) executors_.emplace_back(asio::make_strand(io_));
    for (std::size_t i = 0; i < 6; ++i) {
      timers_.push_back(std::make_unique<Timer>(executors_[i % 3], 1h));
      join_sockets(readers_.emplace_back(executors_[i % 3]), writers_.emplace_back(io_));
    }
  }

  observed run() {
    for (int i = 0; i < 6; ++i) round();
    for (std::size_t i = 0; i < timers_.size(); ++i) cancelled(i, timers_[i]->cancel(), false);
    finish_round();
    io_.restart();
    BOOST_TEST(io_.run_for(20s) < 3U);
    BOOST_TEST(io_.stopped());
    return seen_;
  }

 private:
  std::size_t pick(std::size_t choices) { return random_() % choices; }

  void round() {
    ++outstanding_;
    asio::post(executors_[pick(3)], [this] {
      for (int i = 0; i < 12; ++i) step(pick(timers_.size()));
      if (pick(2) == 0) std::this_thread::sleep_for(3ms);
      count_down();
    });
    finish_round();
  }

  void finish_round() {
    while (outstanding_ != 0) {
      io_.restart();
      stopped_ = false;
      BOOST_REQUIRE(io_.run_for(20s) != 0U);
    }
  }

  void step(std::size_t i) {
    Timer& timer = *timers_[i];
    switch (pick(8)) {
      case 0:
      case 1:
        return wait(i);
      case 2:
        return cancelled(i, timer.expires_after(std::array{-1ms, 0ms, 1ms, 2ms}[pick(4)]), true);
      case 3:
        return cancelled(i, timer.expires_after(1h), false);
      case 4:
        return cancelled(i, pick(2) == 0 ? timer.cancel() : timer.cancel_one(), near_[i]);
      case 5:
        timers_[i] = std::make_unique<Timer>(std::move(timer));
        return;
      case 6:
        return post(i);
      default:
        return read(i);
    }
  }

  // Differs: cancelling a wait that is due. So only the round's first handler cancels.
  void cancelled(std::size_t i, std::size_t count, bool now_near) {
    seen_.counts.push_back(static_cast<std::int64_t>(count));
    for (; count != 0; --count) {
      if (!near_[i]) ++outstanding_;
      // Differs: on a strand, an aborted handler goes ahead of later posts.
      queued(i % 3 == 0 ? "context" : "aborted on strand", i, waits_[i].front());
      waits_[i].pop_front();
    }
    near_[i] = now_near;
  }

  void wait(std::size_t i) {
    const int id = ++handlers_;
    waits_[i].push_back(id);
    outstanding_ += near_[i] ? 1 : 0;
    timers_[i]->async_wait([this, i, id, stops = pick(8) == 0](error_code ec) {
      const bool early = !ec && steady_clock::now() < timers_[i]->expiry();
      std::erase(waits_[i], id);
      seen_.orders["timer " + std::to_string(i)].push_back(id);
      // Differs: the order of timers within a tick, and beside what is posted meanwhile.
      const bool overtook = !ec && reading_[i] && reply_sent_[i] < timers_[i]->expiry();
      ran(id, i, ec.message() + (early ? " early" : "") + (overtook ? " before the reply" : ""));
      if (stops && i % 3 == 0) stop();
    });
  }

  void post(std::size_t i) {
    const int id = ++handlers_;
    ++outstanding_;
    queued(i % 3 == 0 ? "context" : "posted on strand", i, id);
    asio::post(executors_[i % 3], [this, i, id] { ran(id, i, "posted"); });
  }

  void read(std::size_t i) {
    if (std::exchange(reading_[i], true)) return;
    const int id = ++handlers_;
    ++outstanding_;
    readers_[i].async_read_some(asio::buffer(&bytes_[i], 1), [this, i, id](error_code ec, auto) {
      reading_[i] = false;
      ran(id, i, ec.message());
    });
    asio::write(writers_[i], asio::buffer("x", 1));
    reply_sent_[i] = steady_clock::now();
  }

  void stop() {
    io_.stop();
    // On Windows, Asio runs the handlers that were queued before `stop()`.
#if !defined(TICKWHEEL_HAS_IOCP)
    stopped_ = true;
#endif
  }

  void queued(const std::string& where, std::size_t i, int id) {
    order_of_[id] = where + std::to_string(i % 3);
  }

  void ran(int id, std::size_t i, const std::string& result) {
    const auto* const strand =
        executors_[i % 3].template target<asio::strand<asio::io_context::executor_type>>();
    const bool in_place = strand == nullptr || strand->running_in_this_thread();
    seen_.results[id] +=
        result + (in_place ? "" : " off its strand") + (stopped_ ? " after stop" : "");
    if (order_of_.contains(id)) seen_.orders[order_of_[id]].push_back(id);
    count_down();
  }

  void count_down() {
    if (--outstanding_ == 0) io_.stop();
  }

  std::mt19937 random_;
  asio::io_context io_;
  std::vector<asio::any_io_executor> executors_{io_.get_executor()};
  std::vector<std::unique_ptr<Timer>> timers_;
  std::deque<local_socket> readers_;
  std::deque<local_socket> writers_;
  std::array<std::deque<int>, 6> waits_;
  std::array<bool, 6> near_{};
  std::array<bool, 6> reading_{};
  std::array<char, 6> bytes_{};
  std::array<steady_clock::time_point, 6> reply_sent_{};
  std::map<int, std::string> order_of_;
  observed seen_;
  int handlers_ = 0;
  int outstanding_ = 0;
  bool stopped_ = false;
};

}  // namespace

BOOST_AUTO_TEST_CASE(each_handler_sees_what_it_would_with_steady_timer) {
  std::size_t handlers = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) {
    const observed theirs = program<asio::steady_timer>(seed).run();
    observed ours = program<wheel_timer>(seed).run();
    BOOST_TEST_CONTEXT("seed " << seed) {
      CHECK_EACH(ours.counts, theirs.counts);
      BOOST_TEST(ours.results.size() == theirs.results.size());
      for (const auto& [id, result] : theirs.results) BOOST_TEST(ours.results[id] == result);
      for (const auto& [name, order] : theirs.orders) CHECK_EACH(ours.orders[name], order);
    }
    handlers += theirs.results.size();
  }
  BOOST_TEST(handlers > 1000U);
}

BOOST_AUTO_TEST_SUITE_END()
