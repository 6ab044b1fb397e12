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
  /// A strand stays the same strand when it is converted to one on another executor. This executor
  /// stands in for whichever the user's had, until `run_on` is required of it.
  struct no_executor {
    template <class Executor>
    struct run_on {
      template <class T>
      static constexpr bool is_applicable_property_v = true;
      static constexpr bool is_requirable = true;

      Executor executor;
    };

    explicit no_executor(const executor auto& /*theirs*/) noexcept {}

    template <class Executor>
    [[nodiscard]] Executor require(const run_on<Executor>& wanted) const noexcept {
      return wanted.executor;
    }
  };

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

  /// For the strand's later runs, which come after the wait has gone.
  using lasting_executor = queue_executor<asio::recycling_allocator<void>, false>;

  class call;
  struct dropped_call;
  template <class T>
  struct call_memory;
  template <class Function>
  struct runner;
  struct runner_executor;

  asio::strand<no_executor> strand_;
  bool has_runner_ = false;
  room<2> call_;
  room<2 + (sizeof(lasting_executor) / sizeof(void*))> runner_;
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/strand_wait_impl.hpp>
#endif
