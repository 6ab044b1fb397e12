#pragma once

// The limits of one `timed_stream`.
//
// One alarm serves both directions, and stays set from one operation to the next: an operation
// only notes its deadline, and the alarm looks at the notes when it rings.
//
// The mutex is taken before the engine's lock. It is held while an operation starts or is
// cancelled, which makes both safe without a strand; it is recursive because either may complete
// the operation on the spot.

#include <tickwheel/detail/asio/results.hpp>
#include <tickwheel/detail/core/activity_stamp.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

namespace tickwheel::detail {

class stream_guard : public alarm {
 public:
  enum class operation : std::uint8_t { transfer, connect, teardown };

  struct direction {
    using link_type = slot_link<direction, std::recursive_mutex>;

    void cancel_requested(std::unique_lock<std::recursive_mutex>& /*held*/,
                          asio::cancellation_type type) {
      signal.emit(type);
    }

    duration limit{};
    duration margin{};
    time_point idle_at = never;
    bool pending = false;
    operation kind = operation::transfer;
    error verdict{};  // Set once the operation has been cut short.
    asio::cancellation_signal signal;
    link_type* link = nullptr;
    std::unique_ptr<asio::any_completion_executor> elsewhere;  // Unless the stream's own.
  };

  std::recursive_mutex mutex;
  direction reading;
  direction writing;

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] time_point now() const noexcept { return core_.clock().now(); }

  void set_idle_limit(direction& way, duration limit) {
    const std::lock_guard held(mutex);
    way.limit = limit;
    way.margin = core_.clock().coarse_margin(limit);
    touch(way);
    watch(way);
  }

  void set_deadline(time_point when) {
    const std::lock_guard held(mutex);
    deadline_ = when;
    watch(reading);
    watch(writing);
  }

  /// Returns why the operation may not run, if it may not. Precondition: the mutex is held.
  template <class Handler>
  error_code begin(direction& way, operation what, Handler& handler) {
    if (way.pending) return asio::error::already_started;
    if (deadline_ != never && deadline_ <= core_.clock().not_before_now() && deadline_ <= now()) {
      return error::timeout;
    }
    note_executor(way, handler);
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      slot.template emplace<direction::link_type>(way, mutex);
    }
    way.kind = what;
    way.verdict = {};
    touch(way);
    if (!arm(due(way))) {
      direction::link_type::cut(way);
      return error::too_many_timers;
    }
    way.pending = true;
    return {};
  }

  /// Returns the code to report.
  error_code end(direction& way, error_code ec) noexcept {
    const std::lock_guard held(mutex);
    way.pending = false;
    direction::link_type::cut(way);
    if (way.verdict == error{}) return ec;
    const bool our_doing = is_cancellation(ec) || (closed_by_limit_ && ec.failed());
    return our_doing ? way.verdict : ec;
  }

  /// Lets `run()` return if the handler that has just run started nothing new.
  void rest() noexcept {
    const std::lock_guard held(mutex);
    if (!reading.pending && !writing.pending) disarm();
  }

  /// The stream is being destroyed.
  void shut_down(bool close) noexcept {
    const std::lock_guard held(mutex);
    for (direction* way : {&reading, &writing}) {
      if (way->pending) way->signal.emit(asio::cancellation_type::terminal);
    }
    if (close) close_transport();
    reading.idle_at = writing.idle_at = deadline_ = never;
    disarm();
  }

 protected:
  explicit stream_guard(asio::any_io_executor ex)
      : core_(driver_of(ex).core()), executor_(std::move(ex)) {}
  ~stream_guard() = default;

  virtual void close_transport() noexcept = 0;

 private:
  using pointer = boost::intrusive_ptr<stream_guard>;

  template <class Handler>
  void note_executor(direction& way, [[maybe_unused]] const Handler& handler) {
    if constexpr (has_own_place<Handler>) {
      const auto ex = asio::get_associated_executor(handler, executor_);
      using type = std::remove_const_t<decltype(ex)>;
      if constexpr (asio::execution::is_executor<type>::value) {
        bool same = false;
        if constexpr (std::same_as<type, asio::any_io_executor>) same = ex == executor_;
        if (!same) {
          if (!way.elsewhere) way.elsewhere = std::make_unique<asio::any_completion_executor>();
          *way.elsewhere = asio::prefer(ex, asio::execution::outstanding_work.untracked);
          return;
        }
      }
    }
    way.elsewhere.reset();
  }

  void touch(direction& way) const noexcept {
    way.idle_at = way.limit == duration::zero() || way.kind == operation::connect
                      ? never
                      : later_by(activity_time(core_.clock(), way.margin), way.limit);
  }

  [[nodiscard]] time_point due(const direction& way) const noexcept {
    return std::min(way.idle_at, deadline_);
  }

  static bool watched(const direction& way) noexcept {
    return way.pending && way.verdict == error{};
  }

  /// Makes the alarm ring by `when`. Returns false at the pending cap.
  bool arm(time_point when) noexcept {
    if (when >= armed_for_) return true;
    const held_lock held = core_.lock();
    if (!enrolled() && !core_.enroll(held, *this)) return false;
    core_.set(held, *this, when, core_.now(held));
    armed_for_ = when;
    armed_ = true;
    return true;
  }

  void disarm(outcome how = outcome::aborted) noexcept {
    armed_for_ = never;
    if (std::exchange(armed_, false)) core_.withdraw(core_.lock(), *this, how);
  }

  void watch(direction& way) {
    if (watched(way) && !arm(due(way))) cut_short(way, error::too_many_timers);
  }

  void cut_short(direction& way, error why) {
    way.verdict = why;
    // Beast's teardown forgets an emit between its steps, and some streams take none at all.
    if (way.kind == operation::teardown || !way.signal.slot().has_handler()) {
      closed_by_limit_ = true;
      close_transport();
    } else {
      way.signal.emit(asio::cancellation_type::terminal);
    }
  }

  void ring(held_lock& engine_lock) final {
    engine_lock.unlock();
    const std::lock_guard held(mutex);
    const time_point rang_at = now();
    armed_for_ = never;
    bool expired = false;
    for (direction* way : {&reading, &writing}) {
      if (!watched(*way)) continue;
      if (due(*way) > rang_at) {
        watch(*way);
      } else {
        expired = true;
        asio::post(executor_, [self = pointer(this), way] { self->go_and_judge(*way); });
      }
    }
    if (armed_for_ == never) disarm(expired ? outcome::fired : outcome::aborted);
  }

  void go_and_judge(direction& way) {
    std::unique_lock held(mutex);
    if (!way.elsewhere) return judge(way);
    const asio::any_completion_executor ex = *way.elsewhere;
    held.unlock();
    asio::dispatch(ex, [self = pointer(this), &way] {
      const std::lock_guard there(self->mutex);
      self->judge(way);
    });
  }

  // By now this may be another operation, or have another deadline.
  void judge(direction& way) {
    if (!watched(way)) return;
    if (due(way) > now()) return watch(way);
    {
      const held_lock held = core_.lock();
      core_.now(held);
      core_.count_fired(held, *this, due(way));
    }
    cut_short(way, deadline_ <= way.idle_at ? error::timeout : error::idle);
  }

  engine& core_;
  time_point deadline_ = never;
  time_point armed_for_ = never;
  bool armed_ = false;
  bool closed_by_limit_ = false;
  asio::any_io_executor executor_;
};

}  // namespace tickwheel::detail
