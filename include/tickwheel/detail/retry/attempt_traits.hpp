#pragma once

// How to call an attempt function, start what it returns, and judge its results.

#include <tickwheel/attempt_info.hpp>
#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>
#include <tickwheel/judged_attempt.hpp>
#include <tickwheel/retry_policy.hpp>

#include <concepts>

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
  call_site site;
  repeat_rule rule;
};

template <io_executor Executor, class Handler>
auto attempt_token(const Executor& ex, attempt_limit limit, Handler handler) {
  return limit_token(ex, limit.deadline, limit.site, std::move(handler),
                     asio::cancellation_type::terminal, std::move(limit.rule));
}

/// For a deferred operation. `prepare` runs the user's function, and `launch` starts its result.
/// `strand` is `ensure_strand(ex)`.
template <class Operation>
struct operation_traits {
  using signature = asio::completion_signature_of_t<Operation>;

  template <class Attempt>
  static Operation prepare(Attempt& attempt, const attempt_info& info, reset_watch& /*resets*/) {
    return call_attempt(attempt, info);
  }

  template <io_executor Executor, io_executor Strand, class Handler>
  static void launch(const Executor& ex, const Strand& /*strand*/, Operation operation,
                     attempt_limit limit, Handler handler) {
    std::move(operation)(attempt_token(ex, std::move(limit), std::move(handler)));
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

template <class T, class CoroutineExecutor>
struct operation_traits<asio::awaitable<T, CoroutineExecutor>> {
  using signature = typename spawn_signature<T>::type;
  using coroutine = asio::awaitable<T, CoroutineExecutor>;

  template <class Attempt>
  static coroutine prepare(Attempt& attempt, const attempt_info& info, reset_watch& resets) {
    return run(attempt, info, resets.make_filter());
  }

  template <io_executor Executor, io_executor Strand, class Handler>
  static void launch(const Executor& ex, const Strand& strand, coroutine body, attempt_limit limit,
                     Handler handler) {
    const CoroutineExecutor own = [&] {
      // Another type of executor cannot hold a strand, unless it is one.
      if constexpr (std::same_as<CoroutineExecutor, asio::any_io_executor>) {
        return to_any_executor(strand);
      } else {
        return executor_or_context<CoroutineExecutor>(ex).get();
      }
    }();
    // The limit acts where the coroutine runs, so that no repeat is on its way during a reset.
    const auto go_back = []<class... Results>(Handler step, Results... results) {
      const auto steps = step.get_executor();
      dispatch_result(steps, std::move(step), std::tuple<Results...>(std::move(results)...));
    };
    auto done = asio::bind_executor(own, intercept(std::move(handler), go_back));
    asio::co_spawn(own, std::move(body), attempt_token(ex, std::move(limit), std::move(done)));
  }

 private:
  // By reference, so that a lambda's captures last from one attempt to the next.
  template <class Attempt>
  static coroutine run(Attempt& attempt, attempt_info info, reset_watch::filter filter) {
    co_await asio::this_coro::reset_cancellation_state(std::move(filter),
                                                       asio::enable_terminal_cancellation());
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
