#pragma once

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/detail/asio/initiation.hpp>
#include <tickwheel/detail/limit/results.hpp>
#include <tickwheel/detail/retry/attempt_traits.hpp>
#include <tickwheel/detail/retry/composed_state.hpp>
#include <tickwheel/detail/retry/retry_plan.hpp>

#include <algorithm>
#include <list>
#include <optional>
#include <string>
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

 public:
  retry_op(Handler& handler, const Executor& ex, retry_plan plan, Attempt attempt, call_site site)
      : base(handler, ex),
        clock_(driver_of(ex).core().clock()),
        plan_(std::move(plan)),
        attempt_(std::move(attempt)),
        site_(site),
        lanes_(lane_allocator(this->allocator())) {}

  void begin() {
    plan_.begin(clock_.now());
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
    stop_pause();
    for (lane& each : lanes_) {
      if (each.running) each.signal.emit(type);
    }
  }

  std::optional<results> take_results() {
    fail_unless_answered(asio::error::operation_aborted);
    if (last_ && this->cancelled() && !settled_) blame(asio::error::operation_aborted);
    if constexpr (carries_exceptions) {
      if (last_ && thrown_) std::get<0>(*last_) = thrown_;
    }
    return std::move(last_);
  }

  void forget_io() noexcept { last_.reset(); }

 private:
  struct lane {
    asio::cancellation_signal signal;
    bool running = false;
  };

  using lane_allocator = typename std::allocator_traits<
      asio::associated_allocator_t<Handler>>::template rebind_alloc<lane>;

  [[nodiscard]] bool stopped() const noexcept { return settled_ || this->cancelled(); }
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
    if (!last_) return;
    limit_origin{duration::zero(), site_}.blame(std::get<0>(*last_), error::timeout);
    name_earlier_failure();
  }

  /// An `error_code` has no room for it.
  void name_earlier_failure() {
    if constexpr (carries_exceptions) add_remark(std::get<0>(*last_), earlier_failure_);
  }

  /// Destroys the latest results, all but their error, if others can be made up in their place.
  void discard() {
    if constexpr (blank::possible) {
      failure why = std::get<0>(*last_);
      last_.reset();
      if (!why) return;
      fail_unless_answered(asio::error::operation_aborted);
      std::get<0>(*last_) = std::move(why);
    }
  }

  [[nodiscard]] bool any_running() const noexcept {
    return std::any_of(lanes_.begin(), lanes_.end(), [](const lane& each) { return each.running; });
  }

  /// Makes the latest results final.
  void settle() {
    settled_ = true;
    // An attempt that has been cancelled already, and is cleaning up, keeps its grace.
    const repeat_scope scope(true);
    cancel(asio::cancellation_type::terminal);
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

  /// Results that cannot be made up have to come from an attempt, so then the first always runs.
  [[nodiscard]] bool skips(std::size_t number) const noexcept {
    return stopped() && (blank::possible || number > 1);
  }

  void start_attempt() {
    if (skips(plan_.attempts() + 1)) return;
    const time_point now = clock_.now();
    const time_point limit = plan_.begin_attempt(now);
    const attempt_info info{plan_.attempts(), time_budget(this->executor(), limit)};
    lane& own = free_lane();
    try {
      // A hedge waits for the attempts that it has cancelled, so they must not miss that.
      repeat_rule rule{
          .policy_grace = plan_.grace(), .repeats_outside_cancellation = Hedged, .resets = {}};
      launch(info, {{limit, between(now, limit)}, site_, std::move(rule)}, own);
    } catch (...) {
      own.running = false;
      // A retry's first attempt is part of starting it. A hedge's may leave nothing to call the
      // handler with.
      if (info.number == 1 && !(Hedged && blank::possible)) {
        stop_pause();
        throw;
      }
      settle_with_exception();
    }
  }

  void launch(const attempt_info& info, attempt_limit limit, lane& own) {
    auto operation = traits::prepare(attempt_, info, limit.rule.resets);
    // The attempt function may have cancelled.
    if (skips(info.number)) return;
    if constexpr (Hedged) {
      if (const std::optional<duration> delay = plan_.hedge_delay()) {
        pause(*delay, true);
      } else {
        stop_pause();
      }
    }
    own.running = true;
    const auto on_results = [this, &own, number = info.number]<class... Rs>(Rs&&... values) {
      own.running = false;
      attempt_ended(number, results(std::forward<Rs>(values)...));
    };
    traits::launch(this->executor(), this->strand(), std::move(operation), std::move(limit),
                   this->step(on_results, own.signal.slot()));
    // This attempt will bring results of its own, and may be waiting for what the last ones hold.
    if (info.number > 1) last_.reset();
  }

  void attempt_ended(std::size_t number, results latest) {
    if (settled_ && last_) return;
    const time_point now = clock_.now();
    retry_failure failed{number, code_of(std::get<0>(latest)), nullptr};
    if constexpr (carries_exceptions) failed.exception = std::get<0>(latest);
    last_.emplace(std::move(latest));
    if (settled_) return;
    if (plan_.out_of_time(now)) name_earlier_failure();
    retry_plan::verdict verdict{};
    try {
      verdict = decide(failed, now);
    } catch (...) {
      return settle_with_exception();
    }
    if (verdict.next == retry_plan::action::give_up) return settle();
    const bool goes_on = verdict.next == retry_plan::action::retry && !stopped();
    if (carries_exceptions && !plan_.out_of_time(now)) earlier_failure_ = describe_earlier(failed);
    if (any_running()) {
      last_.reset();
    } else if (goes_on && plan_.discards_rejected()) {
      discard();
    }
    if (!goes_on) return stop_pause();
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
      if (!judged->retry && !judged->is_no_more) {
        plan_.succeeded();
        return {retry_plan::action::give_up};
      }
    }
    if (this->cancelled()) return {retry_plan::action::no_more};
    if (is_cancellation(failed.error) || failed.error == error::too_many_timers) {
      return {retry_plan::action::give_up};
    }
    return plan_.failed(failed, judged, now);
  }

  void stop_pause() { pause_signal_.emit(asio::cancellation_type::terminal); }

  /// Takes the place of any pause that is pending.
  void pause(duration delay, bool before_hedge) {
    stop_pause();
    const auto on_end = [this, before_hedge](error_code ec) { pause_ended(ec, before_hedge); };
    tickwheel::async_sleep(this->executor(), delay, this->step(on_end, pause_signal_.slot()),
                           site_);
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
  asio::cancellation_signal pause_signal_;
  std::optional<results> last_;
  std::string earlier_failure_;  // As text, since an exception too may hold a connection.
  std::exception_ptr thrown_;
  bool settled_ = false;
};

template <bool Hedged, class Token, class Executor, class Attempt>
auto async_attempts(const Executor& ex, retry_plan plan, Attempt attempt, Token& token,
                    call_site site) {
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
