#pragma once

#include <tickwheel/detail/core/event_loop.hpp>

#include <functional>
#include <new>
#include <string>
#include <utility>

/// Writes down what the engine's parts ask of Asio.
class fake_loop final : public tickwheel::detail::event_loop {
 public:
  /// The calls since the last time, each followed by a space.
  std::string calls() { return std::exchange(calls_, {}); }

  bool out_of_memory = false;
  bool reactor = true;
  std::function<void()> when_turns_are_posted = [] {};

 private:
  void set_timer(tickwheel::detail::time_point /*when*/) override {
    if (out_of_memory) throw std::bad_alloc();
    calls_ += "set ";
  }

  bool cancel_timer() noexcept override {
    calls_ += "cancel ";
    return true;
  }

  [[nodiscard]] bool has_reactor() const noexcept override { return reactor; }

  void set_spare_timer(tickwheel::detail::time_point /*when*/) override {
    if (out_of_memory) throw std::bad_alloc();
    calls_ += "spare ";
  }

  void post_tick() noexcept override { calls_ += "tick "; }
  void add_turn() override { calls_ += "turn "; }

  void post_turns() noexcept override {
    calls_ += "post ";
    when_turns_are_posted();
  }

  void post_tidy_up() noexcept override { calls_ += "tidy "; }
  void hold_work(bool hold) noexcept override { calls_ += hold ? "hold " : "release "; }
  [[nodiscard]] bool running_here() const noexcept override { return true; }
  [[nodiscard]] bool stopped() const noexcept override { return false; }

  std::string calls_;
};
