#pragma once

#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/detail/asio/real_wait_traits.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include TICKWHEEL_ASIO_HEADER(steady_timer.hpp)

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// Base of a wait whose handler runs on an executor of any other kind. As with Asio's own timer, it
/// is queued on the context, and dispatched from there.
class executor_wait : public wait_op, public operation {
 public:
  TICKWHEEL_DECL void send() noexcept final;
  [[nodiscard]] TICKWHEEL_DECL bool may_run_here() const final;
  [[nodiscard]] TICKWHEEL_DECL bool wait_there(time_point when,
                                               const held_lock& held) noexcept final;

  void run(bool called) { called ? dispatch() : core->lost(*this, false); }

 protected:
  /// Carries a wait through an executor, and tells the engine if it is destroyed there.
  class carrier {
   public:
    explicit carrier(executor_wait& wait) noexcept : core_(wait.core->depart(wait)), wait_(&wait) {
      wait.waits_there_ = false;
    }

    void operator()() { core_->arrive(*wait_.release(), !run_queue::has_reactor); }

   private:
    // Either queueing threw, and the wait deserves another try, or the executor is shutting down.
    struct drop {
      void operator()(executor_wait* wait) const noexcept {
        wait->core->lost(*wait, being_dispatched() == wait && std::uncaught_exceptions() != 0);
      }
    };

    engine::reference core_;
    std::unique_ptr<executor_wait, drop> wait_;
  };

  executor_wait() noexcept : wait_op(route::executor), operation(this) {}
  ~executor_wait() = default;

  /// The wait that this thread is handing to its executor. Once queued there, a wait may vanish, so
  /// this cannot be a field.
  static const executor_wait*& being_dispatched() noexcept {
    static thread_local const executor_wait* wait = nullptr;
    return wait;
  }

  /// The context of the handler's executor, if that names one.
  [[nodiscard]] virtual asio::execution_context* their_context() const = 0;

 private:
  struct their_timer {
    using executor_type = queue_executor<asio::recycling_allocator<void>, true>;

    explicit their_timer(asio::execution_context& context) : queue(context) {}

    engine::reference core;
    run_queue queue;
    asio::basic_waitable_timer<std::chrono::steady_clock, real_wait_traits, executor_type> timer{
        executor_type(queue)};
  };

  bool waits_there_ = false;
  std::unique_ptr<their_timer> there_;
};

/// Work is held on the handler's executor and on the timer's.
template <executor Executor, executor IoExecutor, class Allocator>
class basic_executor_wait : public executor_wait {
 protected:
  basic_executor_wait(const Executor& ex, const IoExecutor& io, const Allocator& allocator)
      : work_(hold_work(ex)), io_work_(hold_work(io)), allocator_(allocator) {}
  ~basic_executor_wait() = default;

 private:
  struct function : carrier {
    using allocator_type = Allocator;
    [[nodiscard]] Allocator get_allocator() const noexcept { return allocator; }

    [[no_unique_address]] Allocator allocator;
  };

  // Uses copies: the wait may complete, and be destroyed, before this returns.
  void dispatch() final {
    // The timer's context may be gone by the time that another one runs the handler.
    const auto io_work = std::exchange(io_work_, std::nullopt);
    const scope_exit restore(
        [outer = std::exchange(being_dispatched(), this)] { being_dispatched() = outer; });
    function call{carrier(*this), allocator_};
    if constexpr (asio::execution::is_executor<Executor>::value) {
      const auto ex = asio::prefer(work_, asio::execution::allocator(allocator_));
      ex.execute(std::move(call));
    } else {
      work_.get_executor().dispatch(std::move(call), Allocator(allocator_));
    }
  }

  [[nodiscard]] asio::execution_context* their_context() const final {
    if constexpr (!asio::execution::is_executor<Executor>::value) {
      return &work_.get_executor().context();
    } else if constexpr (io_executor<work_on<Executor>>) {
      return &context_of(work_);
    } else {
      return nullptr;
    }
  }

  work_on<Executor> work_;
  std::optional<work_on<IoExecutor>> io_work_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/executor_wait_impl.hpp>
#endif
