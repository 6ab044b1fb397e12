#include <tickwheel/detail/retry/retry_plan.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

time_point end_of(duration limit, time_point now) noexcept {
  return limit == duration::zero() ? never : later_by(now, limit);
}

void require_grace(std::string_view field, std::optional<duration> grace) {
  if (grace) require(grace->count() >= 0, field, *grace, "zero or more");
}

/// A hedge retries a failure at once.
retry_policy as_retries(hedge_policy& policy) {
  require(policy.delay.count() >= 0, "hedge_policy::delay", policy.delay, "zero or more");
  require(policy.max_attempts >= 1 && policy.max_attempts <= 1000, "hedge_policy::max_attempts",
          policy.max_attempts, "from 1 to 1000");
  require_limit("hedge_policy::attempt_limit", policy.attempt_limit);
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

retry_plan::retry_plan(retry_policy policy)
    : policy_(std::move(policy)), delays_(policy_), give_up_at_(policy_.deadline) {
  require_grace("retry_policy::grace", policy_.grace);
}

retry_plan::retry_plan(hedge_policy policy) : retry_plan(as_retries(policy)) {
  hedge_delay_ = policy.delay;
  charges_hedges_ = policy.charge_hedges;
}

time_point retry_plan::begin_attempt(time_point now) noexcept {
  if (++attempts_ == 1) give_up_at_ = std::min(give_up_at_, end_of(policy_.total_limit, now));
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
  if (says_no_more(*judged)) told_no_more_ = true;
  // A failure that is not worth retrying says nothing about the server's health.
  if (!judged->retry && !says_no_more(*judged)) return {action::give_up};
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
