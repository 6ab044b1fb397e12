#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/time_budget.hpp>

#include <cstddef>

namespace tickwheel {

/// What an attempt function of `async_retry` or `async_hedge` may take as its argument.
struct attempt_info {
  std::size_t number;  ///< Counts from 1.
  time_budget budget;  ///< Expires when this attempt is cancelled, by the earliest of its limits.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
