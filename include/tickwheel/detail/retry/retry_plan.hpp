#pragma once

#include <tickwheel/backoff.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/hedge_policy.hpp>
#include <tickwheel/retry_policy.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace tickwheel::detail {

/// For an attempt that threw or was rejected, a remark such as `after attempt 1 was rejected`.
[[nodiscard]] std::string describe_earlier(const retry_failure& failure);

/// The decisions of one `async_retry` or `async_hedge`, with no I/O and no clock.
class retry_plan {
 public:
  enum class action : std::uint8_t {
    retry,    ///< Start another attempt after the delay.
    no_more,  ///< Start none, but wait for those that are running.
    give_up,  ///< Cancel those too.
  };

  struct verdict {
    action next;
    duration delay{};
  };

  /// Each throws `std::invalid_argument` for a policy out of range.
  explicit retry_plan(retry_policy policy);
  explicit retry_plan(hedge_policy policy);

  /// Starts the time for all attempts.
  void begin(time_point now) noexcept;

  /// Returns the attempt's deadline.
  time_point begin_attempt(time_point now) noexcept;
  [[nodiscard]] std::size_t attempts() const noexcept { return attempts_; }

  /// How long after the latest attempt began another may start beside it, if one may.
  [[nodiscard]] std::optional<duration> hedge_delay() const noexcept;

  /// Whether the budget lets an attempt start, now that its pause is over. One that `is_hedge`
  /// follows no failure, so nothing has paid for it yet.
  [[nodiscard]] bool admit_after_pause(bool is_hedge) const noexcept;

  [[nodiscard]] bool discards_rejected() const noexcept { return policy_.discard_rejected; }
  [[nodiscard]] std::optional<duration> grace() const noexcept { return policy_.grace; }

  void succeeded() const noexcept;

  /// `judged` stands in for `retry_if`. Passes on what the policy's functions throw.
  verdict failed(const retry_failure& failure, std::optional<retry_decision> judged,
                 time_point now);

  [[nodiscard]] bool out_of_time(time_point now) const noexcept { return now >= give_up_at_; }

 private:
  retry_policy policy_;
  backoff delays_;
  std::optional<duration> hedge_delay_;
  bool charges_hedges_ = false;
  bool told_no_more_ = false;
  std::size_t attempts_ = 0;
  time_point give_up_at_;
  time_point not_before_ = time_point::min();
};

}  // namespace tickwheel::detail
