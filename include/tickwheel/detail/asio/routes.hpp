#pragma once

// How a wait gets to its handler's executor. Each class here is the base of a wait.
//
// As with Asio's own timer, it is queued on the context and dispatched from there; the dispatch is
// left out where any thread of the context will do. The exception is a wait that is cancelled on a
// strand. That goes straight into the strand, to be ahead of what is posted there afterwards.
//
// A wait brings the memory to be queued in, so that cancelling allocates nothing.

#include <tickwheel/detail/asio/dispatched_wait.hpp>
#include <tickwheel/detail/asio/driver.hpp>

#include <array>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// Room for an Asio operation: `Header`, and two pointers. That fits in place of a wait's links,
/// unless handler tracking or Windows makes the header larger.
template <class Header>
class operation_room {
 public:
  template <class T>
  [[nodiscard]] T* in(wait_op& op) noexcept {
    static_assert(sizeof(T) <= size, "this Asio's operations are larger than tickwheel expects");
    void* memory = &own_;
    if (fits) memory = op.room.data();
    return static_cast<T*>(memory);
  }

 private:
  static constexpr std::size_t size = sizeof(Header) + (2 * sizeof(void*));
  static constexpr bool fits = size <= sizeof(wait_links) && alignof(Header) <= alignof(wait_links);

  struct none {};
  struct alignas(Header) bytes : std::array<std::byte, size> {};

  [[no_unique_address]] std::conditional_t<fits, none, bytes> own_;
};

/// For a handler that may run on any thread of the timer's context.
class context_route : public wait_op {
 public:
  bool post(engine& core) noexcept final {
    driver::of(core).queue().post(*new (room_.in<ended_wait>(*this)) ended_wait(*this, core));
    return true;
  }

 protected:
  explicit context_route(route by = route::context) noexcept : wait_op(by) {}
  ~context_route() = default;

 private:
  struct ended_wait : operation {
    ended_wait(wait_op& op, engine& source) noexcept : operation(this), wait(op), core(source) {}

    void run(bool called) {
      if (!called) wait.result = outcome::abandoned;
      core.deliver_ended(wait);
    }

    wait_op& wait;
    engine& core;
  };

  [[no_unique_address]] operation_room<operation> room_;
};

/// For any executor. Work is held on it and on the timer's.
template <executor Executor, executor IoExecutor, class Allocator>
class executor_route : public context_route {
 protected:
  executor_route(const Executor& ex, const IoExecutor& io, const Allocator& allocator)
      : context_route(route::executor),
        work_(hold_work(ex)),
        io_work_(hold_work(io)),
        allocator_(allocator) {}
  ~executor_route() = default;

 private:
  // Uses copies: the wait may complete, and be destroyed, before this returns.
  void dispatch(engine& core) final {
    // The timer's context may be gone by the time that another one runs the handler.
    const auto io_work = std::move(io_work_);
    io_work_.reset();
    const being_sent mark(*this);
    dispatched_wait<Allocator> call(core, *this, allocator_);
    if constexpr (asio::execution::is_executor<Executor>::value) {
      const auto ex = asio::prefer(work_, asio::execution::allocator(allocator_));
      ex.execute(std::move(call));
    } else {
      work_.get_executor().dispatch(std::move(call), Allocator(allocator_));
    }
  }

  work_on<Executor> work_;
  std::optional<work_on<IoExecutor>> io_work_;
  [[no_unique_address]] Allocator allocator_;
};

/// For a strand directly on the timer's context. The service's own work covers it.
class strand_route : public wait_op {
 public:
  TICKWHEEL_DECL bool post(engine& core) noexcept final;
  TICKWHEEL_DECL void dispatch(engine& core) final;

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

 protected:
  template <class Inner>
  explicit strand_route(const asio::strand<Inner>& strand) noexcept
      : wait_op(route::strand), strand_(strand) {}

  ~strand_route() {
    if (current_stage() == stage::pending) strand_.~strand();
  }

 private:
  // Once it is posted, Asio holds a call in the strand's queue. If the strand was idle, it also
  // holds the operation that runs the strand. The wait has to last until both are gone.
  enum class stage : std::uint8_t { pending, call_queued, both_queued, only_runner_queued };

  // A strand's pointers, an allocator, and an executor whose size depends on the compiler.
  static constexpr std::size_t runner_state =
      (3 * sizeof(void*)) + sizeof(queue_executor<asio::recycling_allocator<void>, false>);

  class call;
  template <class T>
  struct own_memory;
  struct poster;

  [[nodiscard]] stage current_stage() const noexcept { return static_cast<stage>(route_state); }
  void enter(stage next) noexcept { route_state = static_cast<std::uint8_t>(next) & 3U; }
  TICKWHEEL_DECL void dropped() noexcept;

  [[no_unique_address]] operation_room<strand_operation> call_;
  union {
    asio::strand<no_executor> strand_;
    alignas(operation) std::array<std::byte, sizeof(operation) + runner_state> runner_;
  };
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/routes_impl.hpp>
#endif
