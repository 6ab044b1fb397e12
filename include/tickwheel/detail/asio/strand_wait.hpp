#pragma once

#include <tickwheel/detail/asio/driver.hpp>

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tickwheel::detail {

/// Base of a wait whose handler runs on a strand directly on the timer's context.
///
/// It goes straight into the strand, and so keeps its place among what is posted there. Asio needs
/// memory for a call in the strand's queue and, if the strand was idle, for an operation that runs
/// the strand. The wait brings both, so that cancelling allocates nothing.
class strand_wait : public wait_op {
 public:
  TICKWHEEL_DECL void send() noexcept final;
  [[nodiscard]] bool in_context_queue() const noexcept final { return has_runner_; }
  [[nodiscard]] bool may_run_here() const final { return strand_.running_in_this_thread(); }

 protected:
  template <class Inner>
  explicit strand_wait(const asio::strand<Inner>& strand) noexcept
      : wait_op(route::strand), strand_(strand) {}
  ~strand_wait() = default;

 private:
  /// For the strand's later runs, which come after the wait has gone.
  using lasting_executor = queue_executor<asio::recycling_allocator<void>, false>;

  /// Gives out the memory of the wait that is `being_sent`.
  template <class T>
  struct call_memory {
    using value_type = T;

    call_memory() = default;
    template <class U>
    call_memory(const call_memory<U>& /*other*/) noexcept {}

    [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept {
      return being_sent()->call_.for_one<T>();
    }
    void deallocate(T* /*pointer*/, std::size_t /*one*/) const noexcept {}
    friend bool operator==(const call_memory&, const call_memory&) = default;
  };

  /// A strand stays the same strand when it is converted to one on another executor. This one takes
  /// the place of whichever the user's had, and queues the runner of the wait that is `being_sent`.
  struct runner_executor {
    template <class Theirs>
      requires(!std::same_as<Theirs, runner_executor>)
    explicit runner_executor(const Theirs& /*theirs*/) noexcept {}

    [[nodiscard]] static constexpr asio::execution::blocking_t query(
        asio::execution::blocking_t /*p*/) noexcept {
      return asio::execution::blocking_t::never_t{};
    }

    [[nodiscard]] static call_memory<void> query(
        asio::execution::allocator_t<void> /*p*/) noexcept {
      return {};
    }

    [[nodiscard]] lasting_executor require(
        asio::execution::outstanding_work_t::tracked_t /*p*/) const noexcept {
      return lasting_executor(driver::of(*being_sent()->core).queue());
    }

    template <class Function>
    void execute(Function function) const noexcept;

    friend bool operator==(const runner_executor&, const runner_executor&) = default;
  };

  /// During `send`. The conversion of a strand has no way to hand its new executor a pointer.
  static strand_wait*& being_sent() noexcept {
    static thread_local strand_wait* wait = nullptr;
    return wait;
  }

  /// Memory for an operation and so many pointers.
  template <std::size_t Pointers>
  struct alignas(operation) room {
    template <class T>
    [[nodiscard]] T* for_one() noexcept {
      static_assert(sizeof(T) <= sizeof(bytes), "this Asio's operations are larger than expected");
      void* const memory = bytes.data();
      return static_cast<T*>(memory);
    }

    std::array<std::byte, sizeof(operation) + (Pointers * sizeof(void*))> bytes;
  };

  class call;
  struct dropped_call;
  template <class Function>
  struct runner;

  bool has_runner_ = false;
  asio::strand<runner_executor> strand_;
  room<2> call_;
  room<2 + (sizeof(lasting_executor) / sizeof(void*))> runner_;
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/strand_wait_impl.hpp>
#endif
