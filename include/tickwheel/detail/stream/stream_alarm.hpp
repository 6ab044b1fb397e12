#pragma once

#include <tickwheel/detail/limit/limit.hpp>

#include <utility>

namespace tickwheel::detail {

/// The one alarm of a stream. It stays set from one operation to the next, and moves only to an
/// earlier time, so that an operation seldom touches the wheel. The stream's lock guards it.
class stream_alarm : public limit {
 public:
  [[nodiscard]] time_point now() const noexcept { return core_->clock().now(); }

  /// Of the stream. Set before its first operation.
  call_site made_at;

 protected:
  explicit stream_alarm(engine& core) noexcept : core_(core.share(core.lock())) {}
  ~stream_alarm() = default;

  [[nodiscard]] engine& core() const noexcept final { return *core_; }

  /// Leaves its wheel for that of `other`, unset. Returns its reference to the one that it left.
  engine::reference move_to(engine& other) noexcept {
    disarm();
    engine::reference joined = other.share(other.lock());
    return std::exchange(core_, std::move(joined));
  }

  /// Makes it ring by `when`. Returns false at the pending cap.
  bool arm(time_point when) noexcept {
    if (when >= armed_for_) [[likely]] {
      return true;
    }
    const held_lock held = core_->lock();
    if (!enrolled() && !core_->enroll(held, *this)) return false;
    core_->set(held, *this, when, core_->now(held));
    armed_for_ = when;
    armed_ = true;
    return true;
  }

  void disarm() noexcept {
    armed_for_ = never;
    if (!std::exchange(armed_, false)) return;
    const bool fired = std::exchange(fired_, false);
    core_->withdraw(core_->lock(), *this, fired ? outcome::fired : outcome::aborted);
  }

  /// It has rung. It still keeps `run()` alive, until `disarm`.
  void note_rung() noexcept { armed_for_ = never; }

  [[nodiscard]] bool armed() const noexcept { return armed_; }
  [[nodiscard]] bool will_ring() const noexcept { return armed_for_ != never; }

  /// Counts a limit that passed at `due`.
  void count_expiry(time_point due) noexcept {
    core_->count_fired(core_->lock(), *this, due);
    fired_ = true;
  }

 private:
  [[nodiscard]] bool blames_peer(time_point /*horizon*/) const noexcept final { return true; }

  [[nodiscard]] origin_id source(origin_table& origins) const noexcept final {
    return origins.id_of({.kind = tool::stream, .made_at = made_at});
  }

  engine::reference core_;  // A handler on another context may keep the stream's state longer.
  time_point armed_for_ = never;
  bool armed_ = false;
  bool fired_ = false;
};

}  // namespace tickwheel::detail
