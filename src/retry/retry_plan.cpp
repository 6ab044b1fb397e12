#include <tickwheel/detail/retry/retry_plan.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

time_point end_of(std::optional<duration> limit, time_point now) noexcept {
  return limit ? later_by(now, *limit) : never;
}

std::string text_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

void require_grace(std::string_view field, std::optional<duration> grace) {
  if (grace) require(grace->count() >= 0, field, *grace, "zero or more");
}

/// A hedge retries a failure at once.
retry_policy as_retries(hedge_policy& policy) {
  require(policy.delay.count() >= 0, "hedge_policy::delay", policy.delay, "zero or more");
  require(policy.max_attempts >= 1 && policy.max_attempts <= 1000, "hedge_policy::max_attempts",
          policy.max_attempts, "from 1 to 1000");
  require_grace("hedge_policy::grace", policy.grace);
  return {.initial = duration::zero(),
          .jitter = jitter_mode::none,
          .max_attempts = policy.max_attempts,
          .attempt_limit = policy.attempt_limit,
          .seed = 0,
          .retry_if = std::move(policy.retry_if),
          .budget = std::move(policy.budget),
          .deadline = policy.deadline,
          .discard_rejected = policy.discard_rejected,
          .grace = policy.grace};
}

}  // namespace

std::string describe_earlier(const retry_failure& failure) {
  const std::string attempt = "after attempt " + std::to_string(failure.attempt);
  return attempt +
         (failure.exception ? " failed (" + text_of(failure.exception) + ")" : " was rejected");
}

retry_plan::retry_plan(retry_policy policy)
    : policy_(std::move(policy)), delays_(policy_), give_up_at_(policy_.deadline) {
  require_grace("retry_policy::grace", policy_.grace);
}

retry_plan::retry_plan(hedge_policy policy) : retry_plan(as_retries(policy)) {
  hedge_delay_ = policy.delay;
  charges_hedges_ = policy.charge_hedges;
}

void retry_plan::begin(time_point now) noexcept {
  give_up_at_ = std::min(give_up_at_, end_of(policy_.total_limit, now));
  // If no attempt would have any time, it is no use to wait for the next.
  if (end_of(policy_.attempt_limit, now) <= now) give_up_at_ = std::min(give_up_at_, now);
}

time_point retry_plan::begin_attempt(time_point now) noexcept {
  ++attempts_;
  return std::min(give_up_at_, end_of(policy_.attempt_limit, now));
}

std::optional<duration> retry_plan::hedge_delay() const noexcept {
  return attempts_ == policy_.max_attempts ? std::nullopt : hedge_delay_;
}

bool retry_plan::admit_after_pause(bool is_hedge) const noexcept {
  // A retry was granted when its failure took a token, as in gRPC.
  if (!hedge_delay_ || !policy_.budget) return true;
  if (!policy_.budget->allows_retry()) return false;
  if (is_hedge && charges_hedges_) policy_.budget->record_failure();
  return true;
}

void retry_plan::succeeded() const noexcept {
  if (policy_.budget) policy_.budget->record_success();
}

retry_plan::verdict retry_plan::failed(const retry_failure& failure,
                                       std::optional<retry_decision> judged, time_point now) {
  if (!judged) judged = policy_.retry_if ? policy_.retry_if(failure) : true;
  if (judged->is_no_more) told_no_more_ = true;
  // A failure that is not worth retrying says nothing about the server's health.
  if (!judged->retry && !judged->is_no_more) return {action::give_up};
  if (policy_.budget && !policy_.budget->record_failure()) return {action::no_more};
  if (told_no_more_ || attempts_ == policy_.max_attempts) return {action::no_more};
  // One hedged attempt's failure does not cut short the pause that another's asked for.
  const duration delay = std::max<duration>(
      {judged->delay.value_or(delays_.next()), between(now, not_before_), duration::zero()});
  not_before_ = later_by(now, delay);
  if (give_up_at_ != never && out_of_time(not_before_)) return {action::no_more};
  if (policy_.on_retry) policy_.on_retry(failure, delay);
  return {action::retry, delay};
}

}  // namespace tickwheel::detail
