#pragma once

// Enforces the limits of one stream.
//
// One alarm serves both directions, and stays set from one operation to the next: an operation only
// notes when it started, and the alarm looks at the notes when it rings.
//
// The stream's lock is taken before the engine's. It is held while an operation starts or is
// cancelled, which makes an operation of one step safe without a strand; it is recursive because
// either may complete the operation on the spot.

#include <tickwheel/detail/asio/results.hpp>
#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/limit/inline_signal.hpp>
#include <tickwheel/detail/limit/repeats.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/stream/stream_limits.hpp>
#include <tickwheel/detail/support/recursive_lock.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

namespace tickwheel::detail {

enum class stream_rules : std::uint8_t {
  /// A limit cancels its operation, and a new deadline applies to pending ones.
  cancelling,

  /// Beast's. A limit closes the stream, a pending operation keeps its deadline, and overlapping
  /// ones are tolerated.
  closing,
};

/// Whether Beast lets an operation that starts past its deadline succeed, if it need not wait.
inline constexpr bool late_start_has_a_chance = BOOST_VERSION < 108600;

enum class stream_operation : std::uint8_t { transfer, connect, teardown };

class stream_guard : public limit {
 public:
  /// What is pending in one direction.
  struct lane {
    using link_type = slot_link<lane, recursive_lock>;

    void cancel_requested(std::unique_lock<recursive_lock>& /*held*/,
                          asio::cancellation_type type) {
      signal.emit(type);
    }

    [[nodiscard]] bool busy() const noexcept { return pending != 0; }

    int pending = 0;
    stream_operation kind = stream_operation::transfer;
    error verdict{};            // Set once the operation has been cut short.
    bool started_late = false;  // It gets one pass of the loop.
    link_type* link = nullptr;
    std::unique_ptr<asio::any_completion_executor> elsewhere;  // Unless the stream's own.
    inline_signal signal;
  };

  /// The reference of an operation whose handler is running. If that starts another operation, as
  /// most do, the reference passes on. Otherwise the stream may be at rest, and lets `run()`
  /// return.
  class upcall : pinned {
   public:
    explicit upcall(stream_guard& adopted) noexcept : guard_(&adopted) {}

    ~upcall() {
      if (guard_ == nullptr) return;
      const boost::intrusive_ptr<stream_guard> last_use(guard_, false);
      const std::lock_guard held(guard_->mutex);
      if (guard_->upcall_ == this) guard_->upcall_ = nullptr;
      if (!guard_->any_busy()) guard_->disarm();
    }

   private:
    friend class stream_guard;

    stream_guard* guard_;
  };

  recursive_lock mutex;

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] time_point now() const noexcept { return core_.clock().now(); }
  [[nodiscard]] lane& of(direction way) noexcept { return lanes_[static_cast<std::size_t>(way)]; }

  /// Calls `edit(limits)`, and applies the result to what is pending.
  template <std::invocable<stream_limits&> Edit>
  void change_limits(Edit edit) {
    const std::lock_guard held(mutex);
    edit(limits_);
    for (const direction way : both_directions) {
      if (of(way).busy() && !arm(look_at(way))) cut_short(way, error::too_many_timers);
    }
  }

  void set_deadline(time_point when) {
    change_limits([&](stream_limits& limits) {
      const bool connecting =
          of(direction::write).busy() && of(direction::write).kind == stream_operation::connect;
      for (const direction way : both_directions) {
        if (!closes() || !(connecting || of(way).busy())) limits.set_deadline(way, when);
      }
    });
  }

  void copy_settings(const stream_guard& other) noexcept { limits_.copy_settings(other.limits_); }

  /// Whether nothing is pending that way, and its deadline has passed.
  [[nodiscard]] bool expired_at_rest(direction way) noexcept {
    const std::lock_guard held(mutex);
    return !of(way).busy() && limits_.past_deadline(way);
  }

  /// Returns why the operation may not run, if it may not. The caller holds the lock.
  template <stream_rules Rules, class Handler>
  error_code begin(direction way, stream_operation what, Handler& handler) {
    lane& state = of(way);
    if constexpr (Rules == stream_rules::cancelling) {
      if (state.busy()) return asio::error::already_started;
      if (limits_.past_deadline(way)) return error::timeout;
    } else {
      state.started_late = limits_.past_deadline(way);
      if (state.started_late && what == stream_operation::transfer && !late_start_has_a_chance) {
        close_transport();
        return error::timeout;
      }
    }
    scope_exit unless_begun([&] { forget_handler(state); });
    note_executor(state, handler);
    if constexpr (Rules == stream_rules::cancelling) {
      state.signal.clear();
      if (auto theirs = asio::get_associated_cancellation_slot(handler); theirs.is_connected()) {
        theirs.template emplace<lane::link_type>(state, mutex);
      }
    }
    state.kind = what;
    if (!state.busy()) state.verdict = {};
    limits_.note_start(way, what != stream_operation::connect);
    if (!arm(look_at(way))) [[unlikely]] {
      return error::too_many_timers;
    }
    unless_begun.dismiss();
    ++state.pending;
    return {};
  }

  /// Returns a reference for the operation that has begun. The caller holds the lock.
  boost::intrusive_ptr<stream_guard> share_with_operation() noexcept {
    if (upcall_ == nullptr || upcall_thread_ != mutex.holder()) return this;
    std::exchange(upcall_, nullptr)->guard_ = nullptr;
    return {this, false};
  }

  /// Returns the limit to blame for `ec`, or none.
  error end(direction way, const error_code& ec, bool progressed, upcall& running) noexcept {
    platform::prefetch_all(&mutex, sizeof(stream_guard) - sizeof(limit));
    const std::lock_guard held(mutex);
    upcall_ = &running;
    upcall_thread_ = mutex.holder();
    lane& state = of(way);
    --state.pending;
    forget_handler(state);
    if (progressed) limits_.note_progress();
    if (state.verdict == error{}) [[likely]] {
      return {};
    }
    const bool our_doing = closes() || is_cancellation(ec) || (closed_by_limit_ && ec);
    return our_doing ? state.verdict : error{};
  }

  /// Ends an operation whose handler is destroyed, and drops its reference. Out of line, because
  /// each move of a handler leaves one to destroy.
  BOOST_NOINLINE void abandon_operation(direction way) noexcept {
    upcall none(*this);
    end(way, {}, false, none);
  }

  /// The stream is being destroyed.
  void shut_down(bool close) noexcept {
    const std::lock_guard held(mutex);
    shut_down_ = true;
    for (lane& state : lanes_) {
      if (state.busy()) state.signal.emit(asio::cancellation_type::terminal);
    }
    if (close) close_transport();
    disarm();
  }

 protected:
  stream_guard(asio::any_io_executor ex, stream_rules rules)
      : rules_(rules),
        core_(driver_of(ex).core()),
        limits_(core_.clock()),
        executor_(std::move(ex)) {}
  ~stream_guard() = default;

  virtual void close_transport() noexcept = 0;

  /// What the kernel has yet to get across, where the platform can tell.
  virtual std::optional<std::size_t> unsent_bytes() noexcept = 0;

 private:
  /// For an operation that has been cancelled, and may need to be again.
  struct repeat {
    time_point first;
    time_point next_at = never;
  };

  [[nodiscard]] bool closes() const noexcept { return rules_ == stream_rules::closing; }
  [[nodiscard]] bool any_busy() const noexcept { return lanes_[0].busy() || lanes_[1].busy(); }
  [[nodiscard]] engine& core() const noexcept final { return core_; }

  template <class Handler>
  void note_executor(lane& state, [[maybe_unused]] const Handler& handler) {
    if constexpr (has_serial_executor<Handler>) {
      const auto& ex = asio::get_associated_executor(handler, executor_);
      bool same = false;
      if constexpr (std::derived_from<std::decay_t<decltype(ex)>, asio::any_io_executor>) {
        same = static_cast<const asio::any_io_executor&>(ex) == executor_;
      }
      if (!same) {
        if (!state.elsewhere) state.elsewhere = std::make_unique<asio::any_completion_executor>();
        *state.elsewhere = asio::prefer(erase<asio::any_completion_executor>(ex),
                                        asio::execution::outstanding_work.untracked);
        return;
      }
    }
    state.elsewhere.reset();
  }

  /// The handler's slot and context may be gone before the stream is.
  static void forget_handler(lane& state) noexcept {
    lane::link_type::cut(state);
    if (state.elsewhere && !state.busy()) *state.elsewhere = nullptr;
  }

  /// When the operation that is pending or starting that way next needs attention.
  [[nodiscard]] time_point look_at(direction way) noexcept {
    if (of(way).verdict != error{}) [[unlikely]] {
      return repeats_[static_cast<std::size_t>(way)].next_at;
    }
    return std::min(limits_.due(way), limits_.sample_at(way));
  }

  /// Makes the alarm ring by `when`. Returns false at the pending cap.
  bool arm(time_point when) noexcept {
    if (when >= armed_for_ || shut_down_) [[likely]] {
      return true;
    }
    const held_lock held = core_.lock();
    if (!enrolled() && !core_.enroll(held, *this)) return false;
    core_.set(held, *this, when, core_.now(held));
    armed_for_ = when;
    armed_ = true;
    return true;
  }

  void disarm() noexcept {
    armed_for_ = never;
    if (!std::exchange(armed_, false)) return;
    const bool fired = std::exchange(fired_, false);
    core_.withdraw(core_.lock(), *this, fired ? outcome::fired : outcome::aborted);
  }

  bool should_visit(held_lock& engine_lock, time_point rang_at) final {
    engine_lock.unlock();
    const std::lock_guard held(mutex);
    if (shut_down_) return false;
    armed_for_ = never;
    bool wanted = false;
    for (const direction way : both_directions) {
      lane& state = of(way);
      if (!state.busy()) continue;
      if (look_at(way) > rang_at || std::exchange(state.started_late, false)) {
        arm(look_at(way));
        continue;
      }
      wanted = true;
    }
    if (!wanted && armed_for_ == never) disarm();
    return wanted && armed_;
  }

  [[nodiscard]] bool judges_silence(time_point /*horizon*/) const noexcept final { return true; }

  void visit(time_point rang_at) final {
    for (const direction way : both_directions) {
      std::unique_lock held(mutex);
      const lane& state = of(way);
      if (!state.busy()) continue;
      if (look_at(way) > rang_at) {
        arm(look_at(way));
        continue;
      }
      const errand what{rang_at, static_cast<std::uint8_t>(way)};
      if (state.elsewhere) {
        const asio::any_completion_executor ex = hold_work(*state.elsewhere);
        held.unlock();
        dispatch_visit(ex, *this, what);
      } else {
        held.unlock();
        dispatch_visit(executor_, *this, what);
      }
    }
  }

  // By now this may be another operation, or have other limits.
  void act(held_lock& engine_lock, const errand& what) final {
    engine_lock.unlock();
    const std::lock_guard held(mutex);
    const auto way = static_cast<direction>(what.part);
    if (!of(way).busy() || shut_down_) return;
    if (of(way).verdict != error{}) {
      if (look_at(way) <= what.rang_at) cancel(way);
    } else {
      if (limits_.sample_at(way) != never) limits_.note_unsent(unsent_bytes(), now());
      if (limits_.due(way) <= what.rang_at) expire(way, what.rang_at);
    }
    if (of(way).busy()) arm(look_at(way));
  }

  void expire(direction way, time_point rang_at) {
    {
      const held_lock held = core_.lock();
      core_.count_fired(held, *this, limits_.due(way));
    }
    fired_ = true;
    // Closing ends the other direction too, which must not then miss a limit of its own.
    const direction other = way == direction::read ? direction::write : direction::read;
    if (closes() && of(other).busy() && limits_.due(other) <= rang_at) {
      of(other).verdict = limits_.cause(other);
    }
    cut_short(way, limits_.cause(way));
  }

  void cut_short(direction way, error why) {
    lane& state = of(way);
    state.verdict = why;
    repeats_[static_cast<std::size_t>(way)] = {now()};
    // A teardown is over only once the stream is closed, and some streams take no cancellation.
    if (closes() || state.kind == stream_operation::teardown || !state.signal.has_handler()) {
      closed_by_limit_ = true;
      close_transport();
    } else {
      cancel(way);
    }
  }

  void cancel(direction way) {
    repeat& again = repeats_[static_cast<std::size_t>(way)];
    again.next_at = next_repeat(again.first, now(), core_.clock().is_virtual());
    of(way).signal.emit(asio::cancellation_type::terminal);
  }

  stream_rules rules_;
  bool armed_ = false;
  bool fired_ = false;
  bool closed_by_limit_ = false;
  bool shut_down_ = false;
  time_point armed_for_ = never;
  upcall* upcall_ = nullptr;
  std::thread::id upcall_thread_;
  engine& core_;
  stream_limits limits_;
  std::array<lane, 2> lanes_;
  asio::any_io_executor executor_;
  std::array<repeat, 2> repeats_{};
};

}  // namespace tickwheel::detail
