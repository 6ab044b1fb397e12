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

/// Calls one of a route's members, or `dropped()` if Asio destroys it first.
template <class Route, void (Route::*Run)()>
class route_call {
 public:
  explicit route_call(Route& target) noexcept : target_(&target) {}
  route_call(route_call&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  route_call(const route_call&) = delete;
  route_call& operator=(const route_call&) = delete;
  route_call& operator=(route_call&&) = delete;

  ~route_call() {
    if (target_ != nullptr) target_->dropped();
  }

  void operator()() { (std::exchange(target_, nullptr)->*Run)(); }

 private:
  Route* target_;
};

/// A plain callback on an `io_context`.
class batch_route : public wait_op {
 protected:
  batch_route() = default;
  ~batch_route() = default;
};

/// Any thread of the context will do.
class context_route : public unbatched_wait {
 public:
  void post() noexcept final {
    context_.post(route_call<context_route, &context_route::posted>(*this),
                  fixed_allocator<void, call_memory>(memory_));
  }

  void dispatch() override { core.arrive(*this); }
  void dropped() noexcept { complete(outcome::abandoned); }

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
  // Both use a strand of their own: the wait may complete, and be destroyed, before they return.

  void post() noexcept final {
    posted_ = true;
    const auto queue_on = [this](auto& stored) {
      const auto strand = std::move(stored);
      strand.execute(route_call<strand_route, &strand_route::posted>(*this));
    };
    if (auto* const stored = std::get_if<0>(&strand_)) return queue_on(*stored);
    queue_on(*std::get_if<1>(&strand_));
  }

  void dispatch() final {
    const auto run_on = [this](const auto& stored) {
      asio::require(stored, asio::execution::blocking.possibly)
          .execute(route_call<strand_route, &strand_route::dispatched>(*this));
    };
    if (const auto* const stored = std::get_if<0>(&strand_)) return run_on(*stored);
    run_on(*std::get_if<1>(&strand_));
  }

  // At shutdown the strands' queues are emptied before the context's, which may hold the strand's
  // own operation. The wait has to last until both are gone.
  void dropped() noexcept {
    dropped_ = true;
    if (holds_strand_operation_) return;
    if (posted_) return complete(outcome::abandoned);
    core.lost(*this, false);
  }

 protected:
  template <class Inner>
  strand_route(engine& source, const asio::strand<Inner>& strand) noexcept
      : unbatched_wait(source, route::executor),
        strand_(never_inline(
            asio::require(strand, asio::execution::allocator(own_memory<void>(*this))))) {}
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
  struct queueing : Inner {
    explicit queueing(const Inner& ex) noexcept
        : Inner(asio::require(ex, asio::execution::blocking.never)) {}
  };

  /// As `require(blocking.never)`, but by moves, which leave the strand's reference count alone.
  template <class Inner>
  static asio::strand<Inner> never_inline(asio::strand<Inner>&& strand) noexcept {
    return asio::strand<queueing<Inner>>(std::move(strand));
  }

  void posted() { complete(result); }
  void dispatched() { core.arrive(*this); }

  bool holds_strand_operation_ = false;
  bool posted_ = false;
  bool dropped_ = false;
  std::variant<strand_on<asio::io_context>, strand_on<asio::thread_pool>> strand_;
  call_memory call_;
  operation_memory<6> strand_operation_;
};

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
      dispatched_wait<Allocator>::send(work_on<Executor>(work_), *this, allocator);
    } else {
      dispatched_wait<Allocator>::send(work_.get_executor(), *this, allocator);
    }
  }

  work_on<Executor> work_;
  std::optional<work_on<IoExecutor>> io_work_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace tickwheel::detail
