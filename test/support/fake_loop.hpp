#pragma once

#include <tickwheel/detail/core/event_loop.hpp>

#include <string>
#include <utility>

/// Writes down what the engine's parts ask of Asio.
class fake_loop final : public tickwheel::detail::event_loop {
 public:
  /// The calls since the last time, each followed by a space.
  std::string calls() { return std::exchange(calls_, {}); }

 private:
  using time_point = tickwheel::detail::time_point;

  void wake_at(time_point /*when*/) noexcept override { calls_ += "wake "; }
  void post_tick(const tickwheel::detail::tick_times& /*times*/) noexcept override {
    calls_ += "tick ";
  }
  void send_marker() noexcept override { calls_ += "marker "; }
  void send_ring(const tickwheel::detail::held_lock& /*held*/) override { calls_ += "alarm "; }
  bool post_aborted(tickwheel::detail::wait_op& /*op*/) noexcept override { return false; }
  void post_batch() noexcept override { calls_ += "post "; }
  void hold_work(bool hold) noexcept override { calls_ += hold ? "hold " : "release "; }
  [[nodiscard]] bool running_here() const noexcept override { return true; }
  [[nodiscard]] bool stopped() const noexcept override { return false; }

  std::string calls_;
};
