#pragma once

#include <tickwheel/detail/asio/initiation.hpp>
#include <tickwheel/detail/limit/results.hpp>
#include <tickwheel/detail/retry/attempt_traits.hpp>
#include <tickwheel/detail/retry/composed_state.hpp>
#include <tickwheel/detail/retry/retry_plan.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <algorithm>
#include <list>
#include <optional>
#include <stdexcept>
#include <tuple>

namespace tickwheel::detail {

/// Runs the attempts of one `async_retry` or, if they are `Hedged`, of one `async_hedge`. It
/// completes once no attempt is running and no pause is pending.
template <class Handler, io_executor Executor, attempt_function Attempt, bool Hedged>
class retry_op : public composed_state<retry_op<Handler, Executor, Attempt, Hedged>, Handler,
                                       Executor, Hedged> {
  using base = composed_state<retry_op, Handler, Executor, Hedged>;
  using traits = attempt_traits<Attempt>;
  using failure = typename results_of<Attempt>::failure;
  using results = typename results_of<Attempt>::tuple;
  using blank = failure_of<typename results_of<Attempt>::signature>;
  static constexpr bool carries_exceptions = std::same_as<failure, std::exception_ptr>;
  static_assert(!Hedged || blank::possible,
                "async_hedge needs results with default constructors, for when no attempt has any; "
                "wrap them in std::optional");

 public:
  retry_op(Handler& handler, const Executor& ex, retry_plan plan, Attempt attempt, call_site site)
      : base(handler, ex),
        clock_(driver_of(ex).core().clock()),
        plan_(std::move(plan)),
        attempt_(std::move(attempt)),
        site_(site),
        lanes_(lane_allocator(this->allocator())) {}

  void begin() {
    if constexpr (blank::possible) {
      if (plan_.out_of_time(clock_.now())) {
        run_out_of_time();
        return;
      }
    }
    if constexpr (Hedged) {
      // Its first attempt could otherwise end before the pause beside it has begun.
      asio::dispatch(this->step([this] { start_attempt(); }));
    } else {
      start_attempt();
    }
  }

  void cancel(asio::cancellation_type type) {
    cancelled_ = true;
    stop(type);
  }

  std::optional<results> take_results() {
    fail_unless_answered(asio::error::operation_aborted);
    if (last_ && cancelled_ && !settled_) blame(asio::error::operation_aborted);
    if constexpr (carries_exceptions) {
      if (last_ && thrown_) std::get<0>(*last_) = thrown_;
    }
    return std::move(last_);
  }

  void forget_io() noexcept {
    pause_.reset();
    last_.reset();
  }

 private:
  struct lane {
    asio::cancellation_signal signal;
    bool running = false;
  };

  using lane_allocator = typename std::allocator_traits<
      asio::associated_allocator_t<Handler>>::template rebind_alloc<lane>;

  [[nodiscard]] bool stopped() const noexcept { return settled_ || cancelled_; }
  void blame(error_code why) { std::get<0>(*last_) = as_result<failure>(why); }

  /// For when no attempt has left results: none has ended, or the last was discarded.
  void fail_unless_answered([[maybe_unused]] error_code why) {
    if constexpr (blank::possible) {
      if (!last_) last_.emplace(blank::make(why, this->executor()));
    }
  }

  void run_out_of_time() {
    if (last_) return;
    fail_unless_answered(error::timeout);
    if (last_) limit_origin{duration::zero(), site_}.blame(std::get<0>(*last_), error::timeout);
  }

  /// Destroys the latest results, all but their error.
  void discard() {
    failure why = std::get<0>(*last_);
    last_.reset();
    if (!why) return;
    fail_unless_answered(asio::error::operation_aborted);
    std::get<0>(*last_) = std::move(why);
  }

  [[nodiscard]] bool any_running() const noexcept {
    return std::any_of(lanes_.begin(), lanes_.end(), [](const lane& each) { return each.running; });
  }

  void stop(asio::cancellation_type type) {
    if (pause_) pause_->cancel();
    for (lane& each : lanes_) {
      if (each.running) each.signal.emit(type);
    }
  }

  /// Makes the latest results final.
  void settle() {
    settled_ = true;
    stop(asio::cancellation_type::terminal);
  }

  /// For an exception from one of the user's functions.
  void settle_with_exception() {
    if constexpr (carries_exceptions) {
      thrown_ = std::current_exception();
    } else {
      asio::post(this->executor(),
                 [thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    }
    settle();
  }

  lane& free_lane() {
    for (lane& each : lanes_) {
      if (!each.running) return each;
    }
    return lanes_.emplace_back();
  }

  void start_attempt() {
    if (stopped()) return;
    const time_point now = clock_.now();
    const time_point limit = plan_.begin_attempt(now);
    const attempt_info info{plan_.attempts(), time_budget(this->executor(), limit)};
    lane& own = free_lane();
    try {
      launch(info, {{limit, between(now, limit)}, plan_.grace(), site_}, own);
    } catch (...) {
      own.running = false;
      // A retry's first attempt is part of starting it.
      if (!Hedged && info.number == 1) throw;
      settle_with_exception();
    }
  }

  void launch(const attempt_info& info, const attempt_limit& limit, lane& own) {
    auto operation = traits::prepare(attempt_, info);
    // The attempt function may have cancelled.
    if (stopped() && (last_ || blank::possible)) return;
    if constexpr (Hedged) {
      if (const std::optional<duration> delay = plan_.hedge_delay()) {
        pause(*delay, true);
      } else if (pause_) {
        pause_->cancel();
      }
    }
    own.running = true;
    const auto on_results = [this, &own, number = info.number]<class... Rs>(Rs&&... values) {
      own.running = false;
      attempt_ended(number, results(std::forward<Rs>(values)...));
    };
    traits::template launch<Hedged>(this->executor(), std::move(operation), limit,
                                    this->step(on_results, own.signal.slot()));
  }

  void attempt_ended(std::size_t number, results latest) {
    if (settled_ && last_) return;
    const time_point now = clock_.now();
    retry_failure failed{number, code_of(std::get<0>(latest)), nullptr};
    if constexpr (carries_exceptions) failed.exception = std::get<0>(latest);
    // An attempt that the deadline cut short says less than the failure before it.
    if (failed.error == error::timeout && last_ && plan_.out_of_time(now)) return stop_hedging();
    last_.emplace(std::move(latest));
    if (settled_) return;
    retry_plan::verdict verdict{};
    try {
      verdict = decide(failed, now);
    } catch (...) {
      return settle_with_exception();
    }
    if (verdict.next == retry_plan::action::give_up) return settle();
    const bool goes_on = verdict.next == retry_plan::action::retry && !stopped();
    if (plan_.discards_rejected() && (goes_on || any_running())) discard();
    if (!goes_on) return stop_hedging();
    if (Hedged && verdict.delay == duration::zero()) return start_attempt();
    pause(verdict.delay, false);
  }

  retry_plan::verdict decide(const retry_failure& failed, time_point now) {
    std::optional<retry_decision> judged;
    if (!std::get<0>(*last_)) {
      judged =
          std::apply([this](const failure& /*none*/,
                            const auto&... values) { return judge_results(attempt_, values...); },
                     *last_);
      if (!judged->retry && !says_no_more(*judged)) {
        plan_.succeeded();
        return {retry_plan::action::give_up};
      }
    }
    if (cancelled_) return {retry_plan::action::no_more};
    if (is_cancellation(failed.error) || failed.error == error::too_many_timers) {
      return {retry_plan::action::give_up};
    }
    return plan_.failed(failed, judged, now);
  }

  void stop_hedging() noexcept {
    if (pause_) pause_->cancel();
  }

  void pause(duration delay, bool before_hedge) {
    if (!pause_) pause_.emplace(this->executor());
    pause_->expires_after(delay);
    pause_->async_wait(
        this->step([this, before_hedge](error_code ec) { pause_ended(ec, before_hedge); }), site_);
  }

  void pause_ended(error_code ec, bool before_hedge) {
    if (stopped()) return;
    const bool late = plan_.out_of_time(clock_.now());
    if (!ec && !late && plan_.admit_after_pause(before_hedge)) return start_attempt();
    // A hedge that cannot go ahead leaves it to the attempts that are running.
    if (ec == error::too_many_timers && !before_hedge) {
      fail_unless_answered(ec);
      blame(ec);
    } else if (!ec && !any_running()) {
      if (late) return run_out_of_time();
      fail_unless_answered(asio::error::try_again);
    }
  }

  const wheel_clock& clock_;
  retry_plan plan_;
  Attempt attempt_;
  call_site site_;
  std::list<lane, lane_allocator> lanes_;
  std::optional<basic_wheel_timer<Executor>> pause_;
  std::optional<results> last_;
  std::exception_ptr thrown_;
  bool settled_ = false;
  bool cancelled_ = false;
};

template <bool Hedged, class Token, class Executor, class Attempt>
auto async_attempts(const Executor& ex, retry_plan plan, Attempt attempt, Token& token,
                    call_site site) {
  if (plan.discards_rejected() && !failure_of<typename results_of<Attempt>::signature>::possible) {
    throw std::invalid_argument(
        "tickwheel: retry_policy::discard_rejected needs results with default constructors, to "
        "stand in for those that it destroys; wrap them in std::optional");
  }
  const auto start = [site]<class Handler>(const Executor& on, Handler handler, retry_plan own_plan,
                                           Attempt own_attempt) {
    retry_op<Handler, Executor, Attempt, Hedged>::start(std::move(handler), on, std::move(own_plan),
                                                        std::move(own_attempt), site);
  };
  return asio::async_initiate<Token, typename results_of<Attempt>::signature>(
      initiate_with(ex, start), token, std::move(plan), std::move(attempt));
}

/// The default completion token of an executor or a context.
template <executor_source Source>
using default_token_of =
    asio::default_completion_token_t<decltype(executor_of(std::declval<Source>()))>;

}  // namespace tickwheel::detail
