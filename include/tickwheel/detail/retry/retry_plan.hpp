#pragma once

#include <tickwheel/backoff.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/retry_policy.hpp>

#include <optional>

namespace tickwheel::detail {

/// The decisions of one `async_retry`, with no I/O and no clock.
class retry_plan {
 public:
  /// Throws `std::invalid_argument` for a policy out of range.
  explicit retry_plan(retry_policy policy) : policy_(std::move(policy)), delays_(policy_) {}

  /// Returns the attempt's deadline.
  time_point begin_attempt(time_point now) noexcept;

  void succeeded() const noexcept;

  /// Returns how long to wait before the next attempt, or nothing to give up.
  std::optional<duration> failed(boost::system::error_code ec, std::exception_ptr exception,
                                 time_point now);

  [[nodiscard]] bool out_of_time(time_point now) const noexcept { return now >= give_up_at_; }

 private:
  retry_policy policy_;
  backoff delays_;
  std::size_t attempt_ = 0;
  time_point give_up_at_ = never;
};

}  // namespace tickwheel::detail
