#pragma once

// The logic of an RPC gateway. It does no I/O, so it can be tested on virtual time.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/expiring_map.hpp>
#include <tickwheel/time_budget.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

namespace example {

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct request {
  std::uint64_t id = 0;
  std::chrono::nanoseconds time_left{};  ///< After this the backend need not bother.
  std::string text;
};

struct reply {
  int status = 0;
  std::string text;
};

/// Passes users' calls to a backend over one connection. Use it only on its executor.
class gateway {
 public:
  gateway(const asio::any_io_executor& ex, std::function<void(const request&)> send)
      : executor_(ex), send_(std::move(send)) {}

  /// Throws `system_error` with `tickwheel::error::timeout`, or with `stopped` once draining.
  asio::awaitable<reply> call(std::string user, std::string text, tickwheel::time_budget budget) {
    if (draining_) throw boost::system::system_error(tickwheel::error::stopped);
    int* calls = sessions_.touch(user) ? sessions_.find(user) : nullptr;
    if (calls == nullptr) calls = sessions_.insert_or_assign(std::move(user), 0);
    ++*calls;

    ++in_flight_;
    const auto attempt = [&](const tickwheel::attempt_info& info) {
      return hedged(text, info.budget);
    };
    const auto overloaded = [](const reply& answer) { return answer.status == 503; };
    const tickwheel::retry_policy policy{.initial = 20ms,
                                         .jitter = tickwheel::jitter_mode::none,
                                         .max_attempts = 4,
                                         .attempt_limit = 300ms,
                                         .budget = retry_budget_,
                                         .deadline = budget};
    const tickwheel::judged_attempt judged{attempt, overloaded};
    const auto [failure, answer] = co_await tickwheel::async_retry(
        executor_, policy, judged, asio::as_tuple(asio::use_awaitable));
    if (--in_flight_ == 0) drained_.cancel();
    if (failure) std::rethrow_exception(failure);
    co_return answer;
  }

  /// A reply that nobody waits for any more is dropped.
  void on_reply(std::uint64_t id, const reply& answer) {
    const auto found = waiting_.find(id);
    if (found != waiting_.end()) found->second->try_send(error_code(), answer);
  }

  /// Refuses new calls, and returns whether those in flight have ended within `grace`.
  asio::awaitable<bool> drain(std::chrono::nanoseconds grace) {
    draining_ = true;
    sessions_.clear();
    drained_.expires_after(grace);
    if (in_flight_ != 0) co_await drained_.async_wait(asio::as_tuple(asio::use_awaitable));
    co_return in_flight_ == 0;
  }

  /// How many calls the user has made in the present session.
  [[nodiscard]] int calls_by(std::string_view user) const {
    const int* const calls = sessions_.find(user);
    return calls == nullptr ? 0 : *calls;
  }

 private:
  using error_code = boost::system::error_code;
  using mailbox = asio::experimental::channel<void(error_code, reply)>;

  asio::awaitable<reply> hedged(const std::string& text, tickwheel::time_budget budget) {
    const tickwheel::hedge_policy policy{.delay = 50ms, .max_attempts = 2, .deadline = budget};
    const auto attempt = [&](const tickwheel::attempt_info& info) {
      return ask(text, info.budget);
    };
    co_return co_await tickwheel::async_hedge(executor_, policy, attempt, asio::use_awaitable);
  }

  // The hedge cancels this when the budget is spent, or when the other attempt has won.
  asio::awaitable<reply> ask(const std::string& text, tickwheel::time_budget budget) {
    const request message{++latest_id_, budget.remaining(), text};
    const auto box = std::make_shared<mailbox>(executor_, 1);
    waiting_.emplace(message.id, box);
    try {
      send_(message);
    } catch (...) {
      waiting_.erase(message.id);
      throw;
    }
    const auto [ec, answer] = co_await box->async_receive(asio::as_tuple(asio::use_awaitable));
    waiting_.erase(message.id);
    if (ec) throw boost::system::system_error(ec);
    co_return answer;
  }

  asio::any_io_executor executor_;
  std::function<void(const request&)> send_;
  tickwheel::expiring_map<std::string, int> sessions_{executor_, 30min};
  std::unordered_map<std::uint64_t, std::shared_ptr<mailbox>> waiting_;
  std::shared_ptr<tickwheel::retry_budget> retry_budget_ =
      std::make_shared<tickwheel::retry_budget>();
  tickwheel::wheel_timer drained_{executor_};
  std::uint64_t latest_id_ = 0;
  std::size_t in_flight_ = 0;
  bool draining_ = false;
};

}  // namespace example
