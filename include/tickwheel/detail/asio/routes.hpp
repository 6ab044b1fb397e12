#pragma once

// The ways from the engine to a handler's executor, cheapest first.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/core/engine.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>

#include <exception>
#include <optional>

namespace tickwheel::detail {

/// Carries a wait through an executor, and tells the engine if it is destroyed on the way.
template <class Allocator>
class courier {
 public:
  using allocator_type = Allocator;

  template <class Executor>
  static passage send(const Executor& ex, engine& source, wait_op& op, const Allocator& allocator) {
    sending scope(op);
    if constexpr (std::same_as<Executor, io_strand> &&
                  std::same_as<Allocator, std::allocator<void>>) {
      // What `dispatch` comes to, without its copies of the strand.
      ex.execute(courier(source, op, allocator));
    } else {
      asio::dispatch(ex, courier(source, op, allocator));
    }
    return scope.progress;
  }

  courier(courier&& other) noexcept
      : source_(other.source_),
        op_(std::exchange(other.op_, nullptr)),
        allocator_(other.allocator_) {}

  courier(const courier&) = delete;
  courier& operator=(const courier&) = delete;
  courier& operator=(courier&&) = delete;

  // Either queueing failed, and the wait deserves another try, or the executor is shutting down.
  ~courier() {
    if (op_ != nullptr)
      source_->lost(*op_, sending::of(*op_) != nullptr && std::uncaught_exceptions() != 0);
  }

  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_; }

  void operator()() {
    sending* const sender = sending::of(*op_);
    if (sender != nullptr) sender->progress = passage::threw;
    source_->arrive(*std::exchange(op_, nullptr));
    if (sender != nullptr) sender->progress = passage::returned;
  }

 private:
  class sending : pinned {
   public:
    explicit sending(wait_op& op) noexcept : op_(&op), outer_(std::exchange(current(), this)) {}
    ~sending() { current() = outer_; }

    /// Null unless this thread is in the middle of sending `op`.
    static sending* of(const wait_op& op) noexcept {
      return current() != nullptr && current()->op_ == &op ? current() : nullptr;
    }

    passage progress = passage::queued;

   private:
    static sending*& current() noexcept {
      static thread_local sending* innermost = nullptr;
      return innermost;
    }

    const wait_op* op_;
    sending* outer_;
  };

  courier(engine& source, wait_op& op, const Allocator& allocator) noexcept
      : source_(&source), op_(&op), allocator_(allocator) {}

  engine* source_;
  wait_op* op_;
  Allocator allocator_;
};

/// Any thread of the context will do.
template <class Base>
class direct_route : public Base {
 public:
  static constexpr bool copies_no_user_type = true;

 protected:
  template <class... Args>
  explicit direct_route(Args&... args) noexcept : Base(args...) {
    this->direct = true;
  }
  ~direct_route() = default;

  template <class Allocator>
  passage send(engine& /*source*/, const Allocator& /*allocator*/) noexcept {
    return passage::queued;
  }
};

/// A strand of the context. The service's own work covers it.
class strand_route : public cancellable_op {
 public:
  static constexpr bool copies_no_user_type = true;

 protected:
  strand_route(engine& source, io_strand strand) noexcept
      : cancellable_op(source), strand_(std::move(strand)) {}
  ~strand_route() = default;

  // A copy: the wait may complete, and be destroyed, before `dispatch` returns.
  template <class Allocator>
  passage send(engine& source, const Allocator& allocator) {
    return courier<Allocator>::send(io_strand(strand_), source, *this, allocator);
  }

 private:
  io_strand strand_;
};

/// Holds work on an executor of either of Asio's two kinds.
template <executor Executor>
auto hold_work(const Executor& ex) {
  if constexpr (asio::execution::is_executor<Executor>::value) {
    return asio::prefer(ex, asio::execution::outstanding_work.tracked);
  } else {
    return asio::executor_work_guard<Executor>(ex);
  }
}

template <executor Executor>
using work_on = decltype(hold_work(std::declval<const Executor&>()));

/// Any other executor, with work held on it and on the timer's.
template <executor Executor, executor IoExecutor>
class executor_route : public cancellable_op {
 public:
  static constexpr bool copies_no_user_type = false;

 protected:
  executor_route(engine& source, const Executor& ex, const IoExecutor& io)
      : cancellable_op(source), work_(hold_work(ex)), io_work_(hold_work(io)) {
    needs_own_turn = true;
  }
  ~executor_route() = default;

  template <class Allocator>
  passage send(engine& source, const Allocator& allocator) {
    // The timer's context may be gone by the time that another one runs the handler.
    const auto io_work = std::move(io_work_);
    io_work_.reset();
    if constexpr (asio::execution::is_executor<Executor>::value) {
      return courier<Allocator>::send(work_on<Executor>(work_), source, *this, allocator);
    } else {
      return courier<Allocator>::send(work_.get_executor(), source, *this, allocator);
    }
  }

 private:
  work_on<Executor> work_;
  std::optional<work_on<IoExecutor>> io_work_;
};

}  // namespace tickwheel::detail
