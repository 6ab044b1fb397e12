#pragma once

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/asio/results.hpp>
#include <tickwheel/detail/retry/retry_plan.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/compose.hpp>

#include <memory>
#include <optional>
#include <tuple>

namespace tickwheel::detail {

/// How to start what an attempt function returns, and what that completes with.
template <class Operation>
struct attempt_traits {
  using signature = asio::completion_signature_of_t<Operation>;

  template <class Attempt, class Token>
  static void start(const asio::any_io_executor& /*ex*/, Attempt& attempt, Token make_token) {
    // In this order: making the token moves the retry away.
    auto operation = attempt();
    std::move(operation)(make_token());
  }
};

#if defined(BOOST_ASIO_HAS_CO_AWAIT)
template <class T>
struct spawn_signature {
  using type = void(std::exception_ptr, T);
};

template <>
struct spawn_signature<void> {
  using type = void(std::exception_ptr);
};

template <class T>
struct attempt_traits<asio::awaitable<T>> {
  using signature = typename spawn_signature<T>::type;

  // By reference, so that a lambda's captures last from one attempt to the next.
  template <class Attempt, class Token>
  static void start(const asio::any_io_executor& ex, Attempt& attempt, Token make_token) {
    asio::co_spawn(ex, [&attempt] { return attempt(); }, make_token());
  }
};
#endif

template <class Attempt, class Signature>
class retry_op;

template <class Attempt, error_result Error, class... Values>
class retry_op<Attempt, void(Error, Values...)> {
  using failure = std::decay_t<Error>;
  using results = std::tuple<failure, std::decay_t<Values>...>;
  struct attempted {};
  struct slept {};

 public:
  using signature = void(failure, std::decay_t<Values>...);

  retry_op(const asio::any_io_executor& ex, retry_plan plan, Attempt attempt)
      : state_(
            new state{ex, driver_of(ex).core().clock(), std::move(plan), std::move(attempt), {}}) {}

  template <class Self>
  void operator()(Self& self) {
    self.reset_cancellation_state(asio::enable_total_cancellation());
    try_once(self);
  }

  template <class Self>
  void operator()(Self& self, attempted /*tag*/, results latest) {
    const failure& outcome = std::get<0>(latest);
    if (!outcome) {
      state_->plan.succeeded();
      return complete(self, std::move(latest));
    }
    if (cancelled(self)) return fail(self, std::move(latest), asio::error::operation_aborted);
    const error_code ec = code_of(outcome);
    if (is_cancellation(ec) || ec == error::too_many_timers)
      return complete(self, std::move(latest));
    const time_point now = state_->clock.now();
    // An attempt that the total limit cut short says less than the failure before it.
    if (ec == error::timeout && state_->last && state_->plan.out_of_time(now)) {
      return complete(self, std::move(*state_->last));
    }
    std::exception_ptr exception;
    if constexpr (std::same_as<failure, std::exception_ptr>) exception = outcome;
    const std::optional<duration> delay = state_->plan.failed(ec, exception, now);
    if (!delay) return complete(self, std::move(latest));
    if (cancelled(self)) return fail(self, std::move(latest), asio::error::operation_aborted);
    state_->last.emplace(std::move(latest));
    const asio::any_io_executor ex = state_->executor;
    async_sleep(ex, *delay, intercept(std::move(self), [](auto&& next, error_code woke) {
                  next(slept{}, woke);
                }));
  }

  template <class Self>
  void operator()(Self& self, slept /*tag*/, error_code ec) {
    if (cancelled(self)) ec = asio::error::operation_aborted;
    if (ec) return fail(self, std::move(state_->last.value()), ec);
    if (state_->plan.out_of_time(state_->clock.now())) {
      return complete(self, std::move(state_->last.value()));
    }
    try_once(self);
  }

 private:
  struct state {
    asio::any_io_executor executor;
    const wheel_clock& clock;
    retry_plan plan;
    Attempt attempt;
    std::optional<results> last;
  };

  template <class Self>
  static bool cancelled(Self& self) noexcept {
    return self.get_cancellation_state().cancelled() != asio::cancellation_type::none;
  }

  template <class Self>
  void try_once(Self& self) {
    const asio::any_io_executor ex = state_->executor;
    const time_point limit = state_->plan.begin_attempt(state_->clock.now());
    attempt_traits<std::invoke_result_t<Attempt&>>::start(ex, state_->attempt, [&] {
      return deadline(ex, limit,
                      intercept(std::move(self), []<class... Rs>(auto&& next, Rs&&... rs) {
                        next(attempted{}, results(std::forward<Rs>(rs)...));
                      }));
    });
  }

  template <class Self>
  void fail(Self& self, results outcome, error_code why) {
    std::get<0>(outcome) = as_result<failure>(why);
    complete(self, std::move(outcome));
  }

  template <class Self>
  void complete(Self& self, results outcome) {
    state_.reset();
    std::apply([&self](auto&... each) { self.complete(std::move(each)...); }, outcome);
  }

  std::unique_ptr<state> state_;
};

template <class Op>
struct initiate_retry {
  using executor_type = asio::any_io_executor;

  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor; }

  template <class Handler, class Attempt>
  void operator()(Handler handler, retry_plan plan, Attempt attempt) const {
    asio::async_compose<Handler, typename Op::signature>(
        Op(executor, std::move(plan), std::move(attempt)), handler, executor);
  }

  executor_type executor;
};

template <class Attempt>
using retry_op_for =
    retry_op<Attempt, typename attempt_traits<std::invoke_result_t<Attempt&>>::signature>;

}  // namespace tickwheel::detail
