#pragma once

#include <tickwheel/detail/core/event_loop.hpp>

#include <string>
#include <utility>

/// Writes down what the engine's parts ask of Asio.
class fake_loop final : public tickwheel::detail::event_loop {
 public:
  /// The calls since the last time, each followed by a space.
  std::string calls() { return std::exchange(calls_, {}); }

  tickwheel::detail::time_point sleeps_until;

 private:
  void post_tick() noexcept override { calls_ += "tick "; }
  void post_drain() noexcept override { calls_ += "drain "; }
  void post_extra_drain() override { calls_ += "extra "; }
  void post_probe() noexcept override { calls_ += "probe "; }
  void post_abort_drain() noexcept override { calls_ += "aborts "; }
  void interrupt() noexcept override { calls_ += "interrupt "; }
  void hold_work(bool hold) noexcept override { calls_ += hold ? "hold " : "release "; }
  [[nodiscard]] bool can_batch() const noexcept override { return true; }

  void sleep_until(tickwheel::detail::time_point when) override {
    sleeps_until = when;
    calls_ += "sleep ";
  }

  std::string calls_;
};
