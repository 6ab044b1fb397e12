#pragma once

// Lets several threads schedule and cancel a large scheduler's tasks without the engine's lock.
//
// Each thread notes what it has done in a buffer of its own, and makes those changes when the
// buffer is full. So threads seldom share a cache line, and the cache misses of a whole buffer
// overlap. A buffer takes changes only while it is open. Opening it takes the engine's lock, and
// flushing closes it.
//
// A buffer's lock comes after the engine's.

#include <tickwheel/detail/core/change_buffer.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>

#include <array>
#include <cstddef>

namespace tickwheel::detail {

class task_buffers final : public change_buffer {
  static constexpr std::size_t buffer_count = 16;  // Further threads share them.
  static constexpr std::size_t buffer_size = 64;

 public:
  /// A buffer is opened only while the scheduler has more tasks than this, so the open ones never
  /// hold the cancellation of its last. That could not let `run()` return.
  static constexpr std::size_t capacity = buffer_count * buffer_size;

  explicit task_buffers(scheduler& owner) noexcept : owner_(owner) {}

  // Each returns false if the caller has to do it under the engine's lock.

  /// `entry` is known to no other thread yet.
  [[nodiscard]] bool add(task& entry, time_point now) noexcept;
  [[nodiscard]] bool cancel(task& entry) noexcept;

  /// For this thread's buffer. `next_tick` is the time by which the engine will call `flush`.
  void open(const held_lock& held, time_point next_tick) noexcept;

  /// So that what this thread does next stays behind what it has done.
  void flush_own(const held_lock& held) noexcept;

  void flush(const held_lock& held) noexcept override;
  void count(const held_lock& held, counts& totals) noexcept override;

  /// Once no buffer will be opened again. Called without the engine's lock.
  void release_spent() noexcept;

 private:
  struct change {
    [[nodiscard]] bool cancels() const noexcept { return added_at == never; }

    task* subject;  // If it is added, this owns a reference.
    time_point added_at;
  };

  struct buffer : list_node {
    void push(change made) noexcept;
    [[nodiscard]] bool has_room() const noexcept { return is_open && size != changes.size(); }

    spin_lock mutex{true};
    bool is_open = false;  // Written under both locks.
    time_point next_tick;
    std::size_t size = 0;
    std::size_t cancels = 0;
    std::size_t most_growth = 0;  // The most by which additions have led cancellations.

    // Tasks that have left the wheel, with a reference to each. An addition frees one, which the
    // allocator then has at hand for the next. So does a cancellation, once this is over half full.
    // That keeps `spent_count + size` within the array.
    std::size_t spent_count = 0;
    std::array<task*, 2 * buffer_size> spent{};

    std::array<change, buffer_size> changes{};
  };

  [[nodiscard]] buffer& own() noexcept { return buffers_[owner_.thread_number_() % buffer_count]; }
  void flush(const held_lock& held, buffer& from) noexcept;

  /// Each returns whether the caller now owns a reference to a task that has ended.
  bool make_addition(const held_lock& held, task& entry, time_point now) noexcept;
  bool make_cancellation(const held_lock& held, task& entry) noexcept;

  std::array<buffer, buffer_count> buffers_;
  scheduler& owner_;

  // The engine's lock guards these.
  list open_;
  std::size_t ended_early_ = 0;  // Cancelled for good, though a buffer still has their addition.
};

}  // namespace tickwheel::detail
