#pragma once

#include "support/fixture.hpp"

/// A saturated loop on virtual time: in each pass, one handler takes 10 ms.
struct busy_context : virtual_context {
  static constexpr milliseconds pass_time = 10ms;

  /// Calls `each_pass` once in every pass.
  void run_busy(milliseconds time, const std::function<void()>& each_pass = [] {}) {
    const auto end = wheel.now() + time;
    const std::function<void()> work = [&] {
      if (wheel.now() >= end) return io.stop();
      wheel.advance(pass_time);
      each_pass();
      asio::post(io, work);
    };
    asio::post(io, work);
    poll();
  }

  void note_due(steady_clock::time_point due) {
    ++delivered;
    worst = std::max(worst, wheel.now() - due);
    early += wheel.now() < due ? 1 : 0;
  }

  [[nodiscard]] std::int64_t worst_in_passes() const { return worst / pass_time; }

  int delivered = 0;
  int early = 0;
  nanoseconds worst{};
};
