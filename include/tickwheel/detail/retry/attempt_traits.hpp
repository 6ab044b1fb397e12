#pragma once

// How to call an attempt function, start what it returns, and judge its results.

#include <tickwheel/attempt_info.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>
#include <tickwheel/judged_attempt.hpp>
#include <tickwheel/retry_policy.hpp>

#include <concepts>
#include <memory>
#include <optional>

namespace tickwheel::detail {

template <class F>
concept plain_attempt = std::invocable<F&> || std::invocable<F&, attempt_info>;

template <plain_attempt F>
auto call_attempt(F& function, [[maybe_unused]] const attempt_info& info) {
  if constexpr (std::invocable<F&>) {
    return function();
  } else {
    return function(info);
  }
}

template <plain_attempt F, class Judge>
auto call_attempt(judged_attempt<F, Judge>& judged, const attempt_info& info) {
  return call_attempt(judged.attempt, info);
}

template <class F>
concept attempt_function =
    requires(F& function, const attempt_info& info) { detail::call_attempt(function, info); };

template <class F, class... Values>
retry_decision judge_results(F& /*function*/, const Values&... /*values*/) noexcept {
  return false;
}

template <class F, class Judge, class... Values>
retry_decision judge_results(judged_attempt<F, Judge>& judged, const Values&... values) {
  return judged.should_retry(values...);
}

/// The limit on one attempt.
struct attempt_limit {
  measured_deadline deadline;
  std::optional<duration> grace;  ///< The policy's.
  call_site site;
};

template <bool Hedged, class Executor, class Grace, class Handler>
auto attempt_token(const Executor& ex, const attempt_limit& limit, Grace usual, Handler handler) {
  // A hedge waits for the attempts that it has cancelled, so they must not miss that.
  using rule = std::conditional_t<Hedged, insistent<chosen_grace<Grace>>, chosen_grace<Grace>>;
  return limit_token(ex, limit.deadline, limit.site, std::move(handler),
                     asio::cancellation_type::terminal,
                     rule{chosen_grace<Grace>{limit.grace, std::move(usual)}});
}

/// For a deferred operation. `prepare` runs the user's function, and `launch` starts its result.
template <class Operation>
struct operation_traits {
  using signature = asio::completion_signature_of_t<Operation>;

  template <class Attempt>
  static Operation prepare(Attempt& attempt, const attempt_info& info) {
    return call_attempt(attempt, info);
  }

  template <bool Hedged, class Executor, class Handler>
  static void launch(const Executor& ex, Operation operation, const attempt_limit& limit,
                     Handler handler) {
    std::move(operation)(
        attempt_token<Hedged>(ex, limit, grace_for_coroutines(), std::move(handler)));
  }
};

#if defined(TICKWHEEL_HAS_CO_AWAIT)

template <class T>
struct spawn_signature {
  using type = void(std::exception_ptr, T);
};

template <>
struct spawn_signature<void> {
  using type = void(std::exception_ptr);
};

/// Asio's default filter, with a witness that goes when the coroutine resets its cancellation
/// state.
class witnessed_filter : public asio::enable_terminal_cancellation {
 public:
  explicit witnessed_filter(std::shared_ptr<void> witness) noexcept
      : witness_(std::move(witness)) {}

 private:
  std::shared_ptr<void> witness_;
};

template <class T, class CoroutineExecutor>
struct operation_traits<asio::awaitable<T, CoroutineExecutor>> {
  using signature = typename spawn_signature<T>::type;

  struct prepared {
    asio::awaitable<T, CoroutineExecutor> body;
    grace_after_reset grace;
  };

  template <class Attempt>
  static prepared prepare(Attempt& attempt, const attempt_info& info) {
    auto witness = std::make_shared<char>();
    const grace_after_reset grace{witness};
    return {run(attempt, info, witnessed_filter(std::move(witness))), grace};
  }

  template <bool Hedged, class Executor, class Handler>
  static void launch(const Executor& ex, prepared operation, const attempt_limit& limit,
                     Handler handler) {
    asio::co_spawn(
        executor_or_context<CoroutineExecutor>(ex).get(), std::move(operation.body),
        attempt_token<Hedged>(ex, limit, std::move(operation.grace), std::move(handler)));
  }

 private:
  // By reference, so that a lambda's captures last from one attempt to the next.
  template <class Attempt>
  static asio::awaitable<T, CoroutineExecutor> run(Attempt& attempt, attempt_info info,
                                                   witnessed_filter filter) {
    co_await asio::this_coro::reset_cancellation_state(std::move(filter));
    co_return co_await call_attempt(attempt, info);
  }
};

#endif

template <attempt_function Attempt>
using attempt_traits = operation_traits<decltype(call_attempt(
    std::declval<Attempt&>(), std::declval<const attempt_info&>()))>;

template <class Signature>
struct attempt_results;

template <error_result Error, class... Values>
struct attempt_results<void(Error, Values...)> {
  using failure = std::decay_t<Error>;
  using signature = void(failure, std::decay_t<Values>...);
  using tuple = std::tuple<failure, std::decay_t<Values>...>;
};

template <attempt_function Attempt>
using results_of = attempt_results<typename attempt_traits<Attempt>::signature>;

}  // namespace tickwheel::detail
