#pragma once

#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/report/lag_gauge.hpp>

#include <array>
#include <memory>

namespace tickwheel::detail {

/// The logic of `lag_monitor`, without Asio: a background alarm that notes how late it rings.
class lag_probe final : public alarm {
 public:
  struct stopper {
    void operator()(lag_probe* self) const noexcept;
  };
  using owner = std::unique_ptr<lag_probe, stopper>;

  /// Throws `std::invalid_argument` unless `period` is positive.
  static owner start(engine& core, duration period, call_site made_at);

  [[nodiscard]] duration period() const noexcept override { return period_; }
  [[nodiscard]] duration recent() const noexcept { return gauge_.at(core_->clock().now()); }

 private:
  lag_probe(engine& core, duration period, call_site made_at) noexcept
      : core_(core.share(core.lock())), period_(period), made_at_(made_at) {}
  ~lag_probe() = default;

  void destroy() noexcept override { delete this; }
  void ring(held_lock& held, time_point passed) override;
  [[nodiscard]] origin_id source(origin_table& origins) const noexcept override;
  void set_next(const held_lock& held, time_point now) noexcept;

  engine::reference core_;
  duration period_;
  call_site made_at_;
  std::array<duration, 4> latest_{};  // Newest first. Under the engine's lock.
  lag_gauge gauge_;
};

}  // namespace tickwheel::detail
