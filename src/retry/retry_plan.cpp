#include <tickwheel/detail/retry/retry_plan.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

time_point end_of(duration limit, time_point now) noexcept {
  return limit == duration::zero() ? never : later_by(now, limit);
}

}  // namespace

time_point retry_plan::begin_attempt(time_point now) noexcept {
  if (++attempt_ == 1) give_up_at_ = end_of(policy_.total_limit, now);
  return std::min(give_up_at_, end_of(policy_.attempt_limit, now));
}

void retry_plan::succeeded() const noexcept {
  if (policy_.budget) policy_.budget->record_success();
}

std::optional<duration> retry_plan::failed(boost::system::error_code ec,
                                           std::exception_ptr exception, time_point now) {
  const retry_failure failure{attempt_, ec, std::move(exception)};
  const retry_decision decision = policy_.retry_if ? policy_.retry_if(failure) : true;
  // A failure that is not worth retrying says nothing about the server's health.
  if (!decision.retry) return std::nullopt;
  if (policy_.budget && !policy_.budget->record_failure()) return std::nullopt;
  if (attempt_ == policy_.max_attempts) return std::nullopt;
  const duration delay = std::max(decision.delay.value_or(delays_.next()), duration::zero());
  if (give_up_at_ != never && out_of_time(later_by(now, delay))) return std::nullopt;
  if (policy_.on_retry) policy_.on_retry(failure, delay);
  return delay;
}

}  // namespace tickwheel::detail
