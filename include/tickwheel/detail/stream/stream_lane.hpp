#pragma once

#include <tickwheel/detail/limit/inline_signal.hpp>
#include <tickwheel/detail/stream/stored_handler.hpp>
#include <tickwheel/detail/stream/stream_rules.hpp>
#include <tickwheel/detail/support/recursive_lock.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/error.hpp>

#include <mutex>

namespace tickwheel::detail {

/// What is pending in one direction of a stream. The stream's lock guards it.
struct stream_lane {
  using link_type = slot_link<stream_lane, recursive_lock>;

  [[nodiscard]] bool busy() const noexcept { return newest != nullptr; }

  void add(stored_handler_base& handler) noexcept {
    handler.older = std::exchange(newest, &handler);
  }

  void remove(const stored_handler_base& handler) noexcept {
    stored_handler_base** place = &newest;
    while (*place != &handler) place = &(*place)->older;
    *place = handler.older;
  }

  /// Passes on to `signal` what is emitted on the slot of `handler`, until `unlink_slot`.
  template <class Handler>
  void link_slot(const Handler& handler, recursive_lock& mutex) {
    signal.clear();
    if (auto theirs = asio::get_associated_cancellation_slot(handler); theirs.is_connected()) {
      theirs.template emplace<link_type>(*this, mutex);
    }
  }

  void unlink_slot() noexcept { link_type::cut(*this); }

  void cancel_requested(std::unique_lock<recursive_lock>& /*held*/, asio::cancellation_type type) {
    signal.emit(type);
  }

  stored_handler_base* newest = nullptr;
  stream_operation kind = stream_operation::transfer;
  error verdict{};  // Set once the operation has been cut short.
  link_type* link = nullptr;
  inline_signal signal;
};

}  // namespace tickwheel::detail
