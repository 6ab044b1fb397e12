#include <tickwheel/retry_budget.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>
#include <cmath>

namespace tickwheel {
namespace {

constexpr std::int64_t one_token = 1000;

double thousandths(std::string_view field, double tokens) {
  detail::require(tokens >= 0.001 && tokens <= 1e9, field, tokens, "from 0.001 to 1000000000");
  // Just enough more that 1.001, which is a little less in binary, keeps its last digit.
  return tokens * one_token * (1 + 1e-14);
}

}  // namespace

retry_budget::retry_budget(double max_tokens, double token_ratio)
    : max_(std::llround(thousandths("retry_budget's max_tokens", max_tokens))),
      ratio_(static_cast<std::int64_t>(thousandths("retry_budget's token_ratio", token_ratio))),
      tokens_(max_) {}

std::int64_t retry_budget::add(std::int64_t amount) noexcept {
  std::int64_t seen = tokens_.load(std::memory_order_relaxed);
  while (true) {
    const std::int64_t next = std::clamp<std::int64_t>(seen + amount, 0, max_);
    if (next == seen || tokens_.compare_exchange_weak(seen, next, std::memory_order_relaxed)) {
      return next;
    }
  }
}

void retry_budget::record_success() noexcept { add(ratio_); }

bool retry_budget::record_failure() noexcept { return 2 * add(-one_token) > max_; }

bool retry_budget::allows_retry() const noexcept {
  return 2 * tokens_.load(std::memory_order_relaxed) > max_;
}

double retry_budget::tokens() const noexcept {
  return static_cast<double>(tokens_.load(std::memory_order_relaxed)) / one_token;
}

}  // namespace tickwheel
