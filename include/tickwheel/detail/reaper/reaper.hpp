#pragma once

// The logic of `idle_reaper`, without Asio. The engine's lock guards everything but the stamps.

#include <tickwheel/detail/core/activity_stamp.hpp>
#include <tickwheel/detail/limit/limit.hpp>
#include <tickwheel/idle_event.hpp>
#include <tickwheel/idle_history.hpp>
#include <tickwheel/reaper_limits.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <array>
#include <atomic>
#include <memory>

namespace tickwheel::detail {

class reaper;

template <class Tag>
using tagged_hook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using roster_hook = tagged_hook<struct roster_tag>;
using line_hook = tagged_hook<struct line_tag>;
using rank_hook = boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>>;

/// They live in the `idle_watch`, beside the connection's other state, so a touch misses no cache.
struct activity {
  activity_stamp last_read;
  activity_stamp last_write;
};

/// The stamps that a stream touches. They stay where they are, whichever of the stream and the
/// `idle_watch` moves or goes first.
struct stream_activity : activity {
  boost::intrusive_ptr<reaper> owner;
  std::atomic<bool> ended{false};
};

/// One watched connection.
class watched : public limit, public roster_hook, public line_hook, public rank_hook {
 public:
  [[nodiscard]] reaper& owner() const noexcept { return *owner_; }

 protected:
  explicit watched(reaper& owner) noexcept;
  ~watched() = default;

  /// Takes this watch to the connection's executor.
  virtual void dispatch(const visit_info& what) = 0;
  virtual void notify(idle_event event) = 0;

  /// Destroys the callback, which may own the handle, and lets its context run out of work. Called
  /// once, without the lock, when the watch has ended and the callback is not running.
  virtual void release() noexcept = 0;

 private:
  friend class reaper;

  enum class events : std::uint8_t { all, not_closing, heartbeats };

  struct candidate {
    time_point due;
    idle_event event;
  };

  [[nodiscard]] time_point deadline() const noexcept final;
  [[nodiscard]] engine& core() const noexcept final;
  [[nodiscard]] origin_id source(origin_table& origins) const noexcept final;
  [[nodiscard]] bool blames_peer(time_point horizon) const noexcept final;
  bool should_visit(held_lock& held, time_point rang_at) final;
  void visit(time_point now) final;
  void act(held_lock& held, const visit_info& what) final;
  void abandon(held_lock& held) noexcept final;

  /// Ends the watch, if it has not ended. Releases the lock. The caller owns a reference.
  void finish(held_lock& held) noexcept;

  [[nodiscard]] time_point last_activity(idle_reason reason) const noexcept;
  [[nodiscard]] candidate next_event(events which) const noexcept;
  [[nodiscard]] events events_in_line() const noexcept;
  [[nodiscard]] bool unproven(const held_lock& held, const candidate& coming) const noexcept;
  [[nodiscard]] bool in_line() const noexcept { return line_hook::is_linked(); }
  void leave_line() noexcept { line_hook::unlink(); }
  void record(idle_reason reason, time_point now) noexcept;

  boost::intrusive_ptr<reaper> owner_;
  activity* activity_ = nullptr;  // Valid while the handle has this watch.
  std::shared_ptr<stream_activity> from_stream_;
  time_point born_;
  time_point added_at_;   // No event is due earlier, so what the peer sent meanwhile is read first.
  time_point ranked_at_;  // The latest read, by which it is sorted for eviction; may be stale.
  std::array<time_point, 3> reported_at_{};
  std::array<std::uint32_t, 3> in_a_row_{};
  bool visiting_ = false;
  bool calling_ = false;  // The callback is running.
  bool ranked_ = false;
  bool evicted_ = false;
  bool looks_early_ = false;  // Filed for a second look, not for an event.
  bool may_close_ = false;    // It has had its turn under the cap on closes.
};

/// The watches of one `idle_reaper`. Its own alarm does the chores that concern them all.
class reaper final : public alarm {
 public:
  static boost::intrusive_ptr<reaper> create(engine& core, const reaper_limits& limits,
                                             call_site made_at);

  [[nodiscard]] time_point activity_now() const noexcept {
    return activity_time(core_->clock(), margin_.load(std::memory_order_relaxed));
  }

  /// How often a stream looks whether its peer is taking what it was sent.
  [[nodiscard]] duration sample_interval() const noexcept {
    return sample_interval_.load(std::memory_order_relaxed);
  }

  /// Null if the watch has ended.
  [[nodiscard]] std::shared_ptr<stream_activity> share_with_stream(watched& watch);

  /// Throws `system_error` at the pending cap.
  void add(watched& watch, activity& stamps, const idle_history& past);

  [[nodiscard]] idle_history history_of(const watched& watch) const noexcept;

  /// The handle has moved.
  void move_stamps(watched& watch, activity& to) noexcept;
  void remove(watched& watch) noexcept;
  std::size_t remove_all() noexcept;
  void set_limits(const reaper_limits& limits);
  void set_background(bool background) noexcept;
  [[nodiscard]] reaper_limits limits() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool contains(const watched& watch) const noexcept;

 private:
  friend class watched;

  struct by_activity {
    bool operator()(const watched& a, const watched& b) const noexcept {
      return a.ranked_at_ < b.ranked_at_;
    }
  };

  template <class Hook>
  using list_by = boost::intrusive::list<watched, boost::intrusive::base_hook<Hook>,
                                         boost::intrusive::constant_time_size<false>>;

  reaper(engine& core, call_site made_at) noexcept
      : core_(core.share(core.lock())), made_at_(made_at) {}
  ~reaper() = default;

  void destroy() noexcept override { delete this; }
  void ring(held_lock& held, time_point passed) override;

  [[nodiscard]] origin_id source(origin_table& origins) const noexcept override {
    return origins.id_of({.kind = tool::reaper, .made_at = made_at_});
  }

  void restore(watched& watch, const idle_history& past) const noexcept;
  void rank(watched& watch) noexcept;
  void end(const held_lock& held, watched& watch, outcome how) noexcept;
  void resume(const held_lock& held, watched& watch, time_point now) noexcept;
  void schedule_chores(const held_lock& held, time_point when, time_point now) noexcept;
  void join_line(const held_lock& held, watched& watch, time_point now) noexcept;
  [[nodiscard]] bool over_capacity() const noexcept;
  [[nodiscard]] duration close_interval() const noexcept;

  // Each does one batch of a chore, and returns when it next has work.
  time_point apply_limits(const held_lock& held, time_point now) noexcept;
  time_point evict(const held_lock& held, time_point now) noexcept;
  time_point admit_closes(const held_lock& held, time_point now) noexcept;

  engine::reference core_;
  call_site made_at_;
  std::atomic<duration> margin_{};
  std::atomic<duration> sample_interval_{};
  reaper_limits limits_;
  bool in_background_ = false;
  std::size_t size_ = 0;
  list_by<roster_hook> current_;
  list_by<roster_hook> outdated_;  // Still filed by the previous limits.
  boost::intrusive::multiset<watched, boost::intrusive::compare<by_activity>> by_activity_;
  std::size_t unranked_ = 0;  // Watches are ranked only once there is a cap on connections.

  time_point over_capacity_since_ = never;

  list_by<line_hook> closing_;  // In line for a turn under the cap on closes.
  time_point next_close_;
  time_point chores_at_ = never;
  time_point chores_queued_at_ = never;
};

}  // namespace tickwheel::detail
