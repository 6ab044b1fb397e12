#pragma once

// Keeps track of the operations of one stream. An operation only notes when it started; the alarm
// looks at the notes when it rings, which is in stream_expiry.hpp.
//
// The stream's lock is taken before the engine's. It is held while an operation starts or is
// cancelled, which makes an operation of one step safe without a strand; it is recursive because
// either may complete the operation on the spot.

#include <tickwheel/detail/core/clock_reading.hpp>
#include <tickwheel/detail/limit/repeats.hpp>
#include <tickwheel/detail/limit/results.hpp>
#include <tickwheel/detail/stream/stream_alarm.hpp>
#include <tickwheel/detail/stream/stream_lane.hpp>
#include <tickwheel/detail/stream/stream_limits.hpp>
#include <tickwheel/detail/support/recursive_lock.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <array>
#include <mutex>
#include <optional>

namespace tickwheel::detail {

class stream_guard : public stream_alarm {
 public:
  /// The reference of an operation whose handler is running. If that starts another operation, as
  /// most do, the reference passes on. Otherwise the stream may be at rest, and lets `run()`
  /// return.
  class upcall : pinned {
   public:
    explicit upcall(stream_guard& adopted) noexcept : guard_(&adopted) {}

    ~upcall() {
      if (guard_ != nullptr) guard_->finish(*this);
    }

   private:
    friend class stream_guard;

    stream_guard* guard_;
  };

  recursive_lock mutex;
  handler_store handlers;  ///< Under the lock.

  [[nodiscard]] stream_lane& of(direction way) noexcept {
    return lanes_[static_cast<std::size_t>(way)];
  }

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

  void close() noexcept {
    const std::lock_guard held(mutex);
    if (!stopped_) close_transport();
  }

  void copy_settings(const stream_guard& other) { limits_.copy_settings(other.limits_); }

  /// Whether nothing is pending that way, and its deadline has passed.
  [[nodiscard]] bool expired_at_rest(direction way) noexcept {
    const std::lock_guard held(mutex);
    return !of(way).busy() && limits_.past_deadline(way);
  }

  // The caller of the next five holds the lock.

  /// Returns the limit that an operation may not start under, if any.
  template <direction Way>
  [[nodiscard]] error admit(stream_operation what) noexcept {
    stream_lane& lane = of(Way);
    if (limits_.past_deadline(Way)) return error::timeout;
    const bool transfers = what != stream_operation::connect;
    if (transfers && limits_.needs_evidence(Way)) [[unlikely]] {
      gather_evidence(Way);
    }
    if (transfers && limits_.found_too_slow(Way)) return error::too_slow;
    lane.kind = what;
    if (!lane.busy()) lane.verdict = {};
    limits_.note_start(Way, transfers, lane.busy());
    return arm(look_at(Way)) ? error{} : error::too_many_timers;
  }

  /// Makes an operation that was admitted pending.
  template <stream_rules Rules, class Handler>
  [[nodiscard]] auto& begin(direction way, Handler&& handler) {
    stream_lane& lane = of(way);
    scope_exit unless_begun([&] {
      lane.unlink_slot();
      if (!any_busy()) disarm();
    });
    if constexpr (Rules == stream_rules::cancelling) lane.link_slot(handler, mutex);
    auto& stored = handlers.store(std::forward<Handler>(handler));
    unless_begun.dismiss();
    lane.add(stored);
    return stored;
  }

  /// Returns a reference for the operation that has begun.
  boost::intrusive_ptr<stream_guard> share_with_operation() noexcept {
    if (upcall_ == nullptr || upcall_thread_ != mutex.holder()) return this;
    std::exchange(upcall_, nullptr)->guard_ = nullptr;
    return {this, false};
  }

  /// A local socket's queue grows by more than is written, which would hide what a slow peer takes
  /// between two samples. So while it seems to take nothing, each write's growth is measured.
  void write_has_started() noexcept {
    if (!limits_.queue().stuck() || stopped_ || !of(direction::write).busy()) [[likely]] {
      return;
    }
    if (const auto sample = ask_send_queue()) limits_.queue().note_growth(sample->bytes);
  }

  /// Returns the limit to blame for `ec`, or none.
  error end(direction way, const stored_handler_base& handler, const error_code& ec,
            std::size_t bytes, upcall& running) noexcept {
    upcall_ = &running;
    upcall_thread_ = mutex.holder();
    stream_lane& lane = of(way);
    lane.remove(handler);
    lane.unlink_slot();
    limits_.note_end(way, bytes);
    if (lane.verdict == error{}) [[likely]] {
      return {};
    }
    const bool our_doing = closes() || is_cancellation(ec) || (closed_by_limit_ && ec);
    return our_doing ? lane.verdict : error{};
  }

  /// Fetches what an operation's end and the next one's start will use. That goes on into the
  /// derived class, which holds the next layer.
  void prefetch() const noexcept { platform::prefetch_all(this, sizeof(stream_guard) + 256); }

  /// Has the next layer cancel what is pending.
  void cancel_all() noexcept {
    const std::lock_guard held(mutex);
    for (stream_lane& lane : lanes_) {
      if (lane.busy()) lane.signal.emit(asio::cancellation_type::terminal);
    }
  }

 protected:
  stream_guard(engine& core, stream_rules rules) noexcept
      : stream_alarm(core), rules_(rules), limits_(core.clock()) {}
  ~stream_guard() = default;

  /// The stream is being destroyed. None of the virtual functions below is called afterwards.
  void stop(bool close) noexcept {
    const std::lock_guard held(mutex);
    stopped_ = true;
    cancel_all();
    if (close) close_transport();
    disarm();
  }

  /// Takes the limits to the wheel of `other`. Returns as `move_to` does.
  engine::reference move_limits_to(engine& other) {
    const duration shift = clock_reading(core()).shift_to(other);
    engine::reference left = move_to(other);
    change_limits([&](stream_limits& limits) { limits.change_clock(other.clock(), shift); });
    return left;
  }

  virtual void close_transport() noexcept = 0;

  /// `sample_send_queue` and `receive_buffer_if_empty`, of the next layer.
  virtual std::optional<queue_sample> ask_send_queue() noexcept = 0;
  virtual std::optional<std::size_t> ask_receive_buffer() noexcept = 0;

  /// The next layer's executor when the latest operation began.
  [[nodiscard]] virtual asio::any_io_executor io_executor() const = 0;

 private:
  [[nodiscard]] bool closes() const noexcept { return rules_ == stream_rules::closing; }
  [[nodiscard]] bool any_busy() const noexcept { return lanes_[0].busy() || lanes_[1].busy(); }

  /// When the operation that is pending or starting that way next needs attention.
  [[nodiscard]] time_point look_at(direction way) noexcept {
    if (of(way).verdict != error{}) [[unlikely]] {
      return repeats_[static_cast<std::size_t>(way)].next_at();
    }
    return limits_.look_at(way);
  }

  BOOST_NOINLINE void gather_evidence(direction way) noexcept {
    if (of(way).busy()) return;
    if (way == direction::write) return take_sample();
    if (const auto capacity = ask_receive_buffer()) limits_.note_socket_empty(*capacity);
  }

  // Where the kernel does not tell, bytes count as taken when their write completes, and as held
  // back until then.
  void take_sample() noexcept {
    const bool writing = of(direction::write).busy();
    limits_.note_sample(ask_send_queue().value_or(queue_sample{.held_back = writing}), writing);
  }

  void finish(const upcall& running) noexcept {
    const boost::intrusive_ptr<stream_guard> last_use(this, false);
    const std::lock_guard held(mutex);
    if (upcall_ == &running) upcall_ = nullptr;
    if (!any_busy()) disarm();
  }

  inline bool should_visit(held_lock& engine_lock, time_point rang_at) final;
  inline void visit(time_point rang_at) final;
  inline void visit_by_hook(const visit_info& what);
  inline void act(held_lock& engine_lock, const visit_info& what) final;
  inline void expire(direction way, time_point rang_at);
  inline void cut_short(direction way, error why);
  inline void cancel(direction way);

  stream_rules rules_;
  bool closed_by_limit_ = false;
  bool stopped_ = false;
  upcall* upcall_ = nullptr;
  std::thread::id upcall_thread_;
  stream_limits limits_;
  std::array<stream_lane, 2> lanes_;
  std::array<repeat_schedule, 2> repeats_;
};

}  // namespace tickwheel::detail

#include <tickwheel/detail/stream/stream_expiry.hpp>
