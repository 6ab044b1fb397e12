#pragma once

// The ways from the engine to a handler's executor, cheapest first. Each is the base of a wait.
//
// A wait that is queued by itself brings the memory for that, so that cancelling allocates nothing.

#include <tickwheel/detail/asio/arena.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/asio/dispatched_wait.hpp>
#include <tickwheel/detail/core/engine.hpp>

#include <optional>
#include <utility>
#include <variant>

namespace tickwheel::detail {

/// A plain callback on an `io_context`.
class batch_route : public wait_op {
 protected:
  batch_route() = default;
  ~batch_route() = default;
};

/// Any thread of the context will do.
class context_route : public unbatched_wait {
 public:
  TICKWHEEL_DECL bool post() noexcept final;
  void dispatch() override { core.arrive(*this); }
  TICKWHEEL_DECL void dropped() noexcept;

 protected:
  context_route(engine& source, bare_context& context, route by = route::context) noexcept
      : unbatched_wait(source, by), context_(context) {}
  ~context_route() = default;

 private:
  using call_memory = operation_memory<2>;  // A `route_call` and its allocator.

  void posted() {
    if (way == route::context) return complete(result);
    core.dispatch_settled(*this);
  }

  bare_context& context_;
  call_memory memory_;
};

/// A strand directly on the context. The service's own work covers it.
class strand_route : public unbatched_wait {
 public:
  TICKWHEEL_DECL bool post() noexcept final;
  TICKWHEEL_DECL void dispatch() final;
  TICKWHEEL_DECL void dropped() noexcept;

 protected:
  TICKWHEEL_DECL strand_route(engine& source, const io_strand& strand) noexcept;
  TICKWHEEL_DECL strand_route(engine& source, const pool_strand& strand) noexcept;
  ~strand_route() = default;

 private:
  using call_memory = operation_memory<2, strand_header>;  // A `route_call` and its allocator.

  /// Asio asks for the call and, if the strand was idle, for the operation that runs the strand.
  /// That one is freed before the call is made.
  template <class T>
  struct own_memory {
    using value_type = T;

    explicit own_memory(strand_route& owner) noexcept : wait(&owner) {}

    template <class U>
    own_memory(const own_memory<U>& other) noexcept : wait(other.wait) {}

    [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept {
      if constexpr (sizeof(T) <= sizeof(call_memory)) {
        return wait->call_.template as<T>();
      } else {
        wait->holds_strand_operation_ = true;
        return wait->strand_operation_.template as<T>();
      }
    }

    void deallocate(T* /*pointer*/, std::size_t /*one*/) const noexcept {
      if constexpr (sizeof(T) > sizeof(call_memory)) {
        wait->holds_strand_operation_ = false;
        if (wait->dropped_) wait->dropped();
      }
    }

    friend bool operator==(const own_memory&, const own_memory&) = default;

    strand_route* wait;
  };

  template <class Context>
  using strand_on =
      asio::strand<typename Context::template basic_executor_type<own_memory<void>, 0>>;

  template <class Inner>
  auto with_own_memory(const asio::strand<Inner>& strand) noexcept;

  void posted() { complete(result); }
  void dispatched() { core.arrive(*this); }

  bool holds_strand_operation_ = false;
  bool posted_ = false;
  bool dropped_ = false;
  std::variant<strand_on<asio::io_context>, strand_on<asio::thread_pool>> strand_;
  call_memory call_;
  operation_memory<6> strand_operation_;
};

template <executor Executor, class Allocator>
void send_wait(const Executor& ex, unbatched_wait& op, const Allocator& allocator) {
  dispatched_wait<Allocator>::send(ex, op, allocator);
}

TICKWHEEL_DECL void send_wait(const asio::any_io_executor& ex, unbatched_wait& op,
                              const std::allocator<void>& allocator);

/// Any other executor, with work held on it and on the timer's. As with `steady_timer`, a cancelled
/// wait goes there by way of the context.
template <executor Executor, executor IoExecutor, class Allocator>
class executor_route : public context_route {
 protected:
  executor_route(engine& source, bare_context& context, const Executor& ex, const IoExecutor& io,
                 const Allocator& allocator)
      : context_route(source, context, route::executor),
        work_(hold_work(ex)),
        io_work_(hold_work(io)),
        allocator_(allocator) {}
  ~executor_route() = default;

 private:
  // Uses copies: the wait may complete, and be destroyed, before this returns.
  void dispatch() final {
    const Allocator allocator = allocator_;
    // The timer's context may be gone by the time that another one runs the handler.
    const auto io_work = std::move(io_work_);
    io_work_.reset();
    if constexpr (asio::execution::is_executor<Executor>::value) {
      send_wait(work_on<Executor>(work_), *this, allocator);
    } else {
      send_wait(work_.get_executor(), *this, allocator);
    }
  }

  work_on<Executor> work_;
  std::optional<work_on<IoExecutor>> io_work_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/routes_impl.hpp>
#endif
