#pragma once

#include <tickwheel/detail/support/pinned.hpp>

#include <concepts>
#include <utility>

namespace tickwheel::detail {

/// Calls a function on leaving the scope, unless dismissed.
template <std::invocable Function>
class scope_exit : pinned {
 public:
  explicit scope_exit(Function function) noexcept : function_(std::move(function)) {}

  ~scope_exit() {
    if (armed_) function_();
  }

  void dismiss() noexcept { armed_ = false; }

 private:
  Function function_;
  bool armed_ = true;
};

}  // namespace tickwheel::detail
