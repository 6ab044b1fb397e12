#pragma once

#include <tickwheel/detail/limit/inline_signal.hpp>
#include <tickwheel/detail/limit/limit.hpp>
#include <tickwheel/detail/limit/repeats.hpp>
#include <tickwheel/detail/limit/results.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/detail/timeout/limit_origin.hpp>
#include <tickwheel/error.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

/// What a limit is to do, as of the start of its operation.
struct limit_terms {
  time_point now;
  time_point deadline;
  limit_origin origin;
  asio::cancellation_type type;
};

/// The same, for a deadline on the wall clock. `deadline` is what that amounts to at the start.
struct wall_limit_terms : limit_terms {
  wall_time wall;
};

/// The limit on one operation, apart from its handler. The engine's lock guards it.
///
/// The operation's handler, the call that starts it, the engine and each visit own a reference. The
/// completion waits, by posting itself again, until it is the only owner; so the memory is freed
/// before the upcall, and no emit can outlive the I/O object.
class limit_state : public limit {
 public:
  using link_type = slot_link<limit_state, spin_lock>;

  link_type* link = nullptr;

  /// The caller's own cancellation, passed on.
  void cancel_requested(held_lock& held, asio::cancellation_type type) {
    const boost::intrusive_ptr<alarm> keep(this);
    const bool certain =
        (type & asio::cancellation_type::terminal) != asio::cancellation_type::none;
    const bool is_repeat = certain && cause_ != cause::none && repeat_scope::is_repeat();
    if (certain && cause_ == cause::none) cause_ = cause::caller;
    // The repeats of a limit further out wait for this one's grace, as its own do.
    if (is_repeat && !schedule_repeat(held)) return;
    if (!is_repeat && certain && repeats_outside_cancellation()) schedule_repeat(held);
    emit(held, type);
  }

 protected:
  limit_state(engine& source, const limit_terms& terms) noexcept
      : type_(terms.type), core_(source), origin_(terms.origin) {}
  ~limit_state() = default;

  [[nodiscard]] engine& core() const noexcept final { return core_; }

  /// How long after the first cancellation the repeats begin. Called with the lock held.
  [[nodiscard]] virtual duration grace() const noexcept = 0;

  /// Whether the caller's own cancellation is repeated too.
  [[nodiscard]] virtual bool repeats_outside_cancellation() const noexcept = 0;

  /// Whether a cancellation has been emitted, which the wheel's context is still there to forward.
  [[nodiscard]] bool emit_may_be_queued() const noexcept {
    return emitted_.load(std::memory_order_relaxed) && !core_.closed(core_.lock());
  }

  /// Returns whether the operation may run. Called while it starts, when nothing may emit on the
  /// caller's slot, so no other thread takes a reference.
  bool arm(time_point when, time_point now) noexcept {
    const held_lock held = core_.lock();
    keep_core_ = core_.share(held);
    if (when == never) return true;
    if (when <= now || !start_alarm(held, when, now)) [[unlikely]] {
      cause_ = when <= now ? cause::timeout : cause::no_room;
      return false;
    }
    deadline_ = when;
    return true;
  }

  /// The limit emits nothing more. The caller still may.
  void disarm(const held_lock& /*held*/) noexcept { finished_ = true; }

  /// The operation has ended, so nothing more is emitted.
  void stop(const held_lock& held) noexcept {
    disarm(held);
    link_type::cut(*this);
  }

  /// `finish`, for the usual case: nothing was emitted, and there is no other owner. Otherwise it
  /// does nothing, and returns false.
  bool finish_if_undisturbed() noexcept {
    held_lock held = core_.lock();
    if (emitted_.load(std::memory_order_relaxed) || !alone()) return false;
    stop(held);
    if (enrolled()) {
      core_.hand_back(held, *this, how_it_ended());
      drop_reference_unshared();
    }
    engine::let_go(held, std::move(keep_core_));
    return true;
  }

  /// Returns false if the upcall has to wait for another owner. The alarm stays enrolled until
  /// then, so the wheel's context keeps running.
  bool finish(bool may_wait) noexcept {
    const held_lock held = core_.lock();
    stop(held);
    if (!alone() && may_wait && !core_.closed(held)) return false;
    core_.withdraw(held, *this, how_it_ended());
    return true;
  }

  /// For the only owner, after `finish`. The engine may be gone afterwards.
  void leave_wheel() noexcept { keep_core_.reset(); }

  /// Names the cause where the operation only says that it was cancelled.
  template <class Result>
  void explain(Result& result) const {
    if constexpr (error_result<Result>) {
      if (cause_ != cause::none) [[unlikely]] {
        name_cause(result);
      }
    }
  }

  /// For `as_tuple(timeout(...))`.
  template <error_result Error, class... Values>
  void explain(std::tuple<Error, Values...>& results) const {
    explain(std::get<0>(results));
  }

  inline_signal signal_;
  std::atomic<bool> starting_{true};
  std::atomic<bool> visiting_{false};  // A thread of the wheel is about to read the handler.
  std::atomic<bool> emitted_{false};

 private:
  /// What first asked the operation to end.
  enum class cause : std::uint8_t { none, caller, timeout, no_room };

  [[nodiscard]] origin_id source(origin_table& origins) const noexcept final {
    return origins.id_of({tool::timeout, origin_.site});
  }

  void set_alarm(const held_lock& held, time_point when, time_point now) noexcept {
    if (on_wall_clock) return core_.set_on_wall_clock(held, *this, wall_part()->when);
    core_.set(held, *this, when, now);
  }

  bool start_alarm(const held_lock& held, time_point when, time_point now) noexcept {
    if (on_wall_clock) [[unlikely]] {
      if (!core_.enroll(held, *this)) return false;
      set_alarm(held, when, now);
    } else {
      if (!core_.adopt(held, *this, when, now)) return false;
      add_reference_unshared();
    }
    return true;
  }

  [[nodiscard]] outcome how_it_ended() const noexcept {
    return deadline_ == never ? outcome::fired : outcome::aborted;
  }

  [[nodiscard]] bool alone() const noexcept { return references() == (enrolled() ? 2U : 1U); }

  template <error_result Result>
  void name_cause(Result& result) const {
    if (!may_be_cancellation(result)) return;
    if (cause_ == cause::caller) {
      result = as_result<Result>(asio::error::operation_aborted);
    } else {
      origin_.blame(result, cause_ == cause::timeout ? error::timeout : error::too_many_timers);
    }
  }

  bool should_visit(held_lock& held, time_point /*now*/) final {
    if (finished_) return false;
    if (starting_.load(std::memory_order_acquire)) {
      // Another thread is still starting the operation, which could miss the emit.
      set_alarm(held, expiry, expiry);
      return false;
    }
    visiting_.store(true, std::memory_order_relaxed);
    return true;
  }

  [[nodiscard]] bool blames_peer(time_point /*horizon*/) const noexcept final {
    return !repeats_.started();
  }

  void act(held_lock& held, const visit_info& what) final {
    if (finished_ || core_.stepped_back(held, *this)) return;
    if (on_wall_clock) deadline_ = expiry;
    const bool first = !repeats_.started() || deadline_ <= what.rang_at;
    if (first && deadline_ != never)
      core_.count_fired(held, *this, std::exchange(deadline_, never));
    if (cause_ == cause::none) cause_ = cause::timeout;
    const bool repeats = schedule_repeat(held);
    const repeat_scope scope(!first);
    if (first || repeats) emit(held, type_);
  }

  /// Returns whether the grace is over.
  bool schedule_repeat(const held_lock& held) noexcept {
    const time_point now = core_.now(held);
    const bool begun = repeats_.advance(now, core_.clock().is_virtual(), grace());
    if (enrolled() || core_.enroll(held, *this, false)) {
      core_.set(held, *this, std::min(repeats_.next_at(), deadline_), now);
    }
    return begun;
  }

  void emit(held_lock& held, asio::cancellation_type type) {
    emitted_.store(true, std::memory_order_relaxed);
    held.unlock();
    signal_.emit(type);
  }

  bool finished_ = false;
  cause cause_ = cause::none;
  asio::cancellation_type type_;
  engine& core_;
  engine::reference keep_core_;  // The operation may outlive the wheel's context.
  time_point deadline_ = never;  // Until it has been acted on.
  repeat_schedule repeats_;
  limit_origin origin_;
};

}  // namespace tickwheel::detail
