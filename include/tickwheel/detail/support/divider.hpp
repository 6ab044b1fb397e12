#pragma once

#include <cstdint>
#include <limits>

namespace tickwheel::detail {

/// Divides by one number again and again. A 64-bit division takes up to 90 cycles on x86.
class divider {
 public:
  explicit divider(std::uint64_t divisor) noexcept
      : divisor_(divisor), reciprocal_(std::numeric_limits<std::uint64_t>::max() / divisor) {}

  [[nodiscard]] std::uint64_t divisor() const noexcept { return divisor_; }

  [[nodiscard]] std::uint64_t divide(std::uint64_t value) const noexcept {
#if defined(__SIZEOF_INT128__)
    // The reciprocal is rounded down, so this falls short by at most one.
    const auto estimate = static_cast<std::uint64_t>((__uint128_t{value} * reciprocal_) >> 64U);
    return estimate + (value - (estimate * divisor_) >= divisor_ ? 1 : 0);
#else
    return value / divisor_;
#endif
  }

 private:
  std::uint64_t divisor_;
  std::uint64_t reciprocal_;
};

}  // namespace tickwheel::detail
