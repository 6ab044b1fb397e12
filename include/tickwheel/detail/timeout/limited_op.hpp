#pragma once

// The state of one operation under `timeout` or `deadline`.
//
// The operation's handler, the call that starts it, the engine and a queued emit each own a
// reference. The completion waits, by posting itself again, until it is the only owner; so the
// memory is freed before the upcall, and no emit can outlive the I/O object.

#include <tickwheel/detail/asio/post_result.hpp>
#include <tickwheel/detail/asio/results.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <memory>
#include <optional>

namespace tickwheel::detail {

/// The part that does not depend on the handler. The engine's lock guards it.
class limit_state : public alarm {
 public:
  using link_type = slot_link<limit_state, spin_lock>;

  link_type* link = nullptr;

  /// The caller's own cancellation, passed on.
  void cancel_requested(held_lock& held, asio::cancellation_type type) {
    const boost::intrusive_ptr<alarm> keep(this);
    const bool certain =
        (type & asio::cancellation_type::terminal) != asio::cancellation_type::none;
    if (certain && !cause_) cause_ = asio::error::operation_aborted;
    emit(held, type);
  }

 protected:
  limit_state(engine& core, asio::cancellation_type type) noexcept : core_(core), type_(type) {}
  ~limit_state() = default;

  /// Returns why the operation may not run, if it may not.
  error_code arm(time_point when, time_point now) noexcept {
    const held_lock held = core_.lock();
    keep_core_ = core_.share(held);
    if (when == never) return {};
    if (when <= now) return error::timeout;
    if (!core_.enroll(held, *this)) return error::too_many_timers;
    core_.set(held, *this, when, now);
    return {};
  }

  /// Precondition: on the operation's serial executor.
  void cut_short(error_code why) {
    held_lock held = core_.lock();
    if (finished_) return;
    if (enrolled()) core_.count_fired(held, *this, expiry);
    core_.withdraw(held, *this, outcome::fired);
    if (!cause_) cause_ = why;
    emit(held, type_);
  }

  /// Returns whether the upcall may happen now.
  bool finish() noexcept {
    const held_lock held = core_.lock();
    finished_ = true;
    core_.withdraw(held, *this, outcome::aborted);
    link_type::cut(*this);
    if (core_.closed(held)) return true;
    // `co_spawn` forwards an emit to its own executor, with a pointer into our signal. One trip
    // through that executor lets it land.
    return !std::exchange(emitted_, false) && unshared();
  }

  /// Names the cause where the operation only says that it was cancelled.
  template <class Result>
  void explain(Result& result) const {
    if constexpr (error_result<Result>) {
      if (cause_ && is_cancellation(code_of(result))) result = as_result<Result>(cause_);
    }
  }

  /// For `as_tuple(timeout(...))`.
  template <error_result Error, class... Values>
  void explain(std::tuple<Error, Values...>& results) const {
    explain(std::get<0>(results));
  }

  engine& core_;
  asio::cancellation_signal signal_;
  std::atomic<bool> starting_{true};

 private:
  void emit(held_lock& held, asio::cancellation_type type) {
    emitted_ = true;
    held.unlock();
    signal_.emit(type);
  }

  engine::reference keep_core_;  // The operation may outlive the wheel's context.
  bool finished_ = false;
  bool emitted_ = false;
  asio::cancellation_type type_;
  error_code cause_;
};

template <class Handler, executor IoExecutor>
class limited_op final : public limit_state {
  using pointer = boost::intrusive_ptr<limited_op>;
  using given_allocator = asio::associated_allocator_t<Handler>;
  static constexpr bool recycles = std::same_as<given_allocator, std::allocator<void>>;
  using own_allocator = std::conditional_t<
      recycles, asio::recycling_allocator<limited_op>,
      typename std::allocator_traits<given_allocator>::template rebind_alloc<limited_op>>;

 public:
  /// What the operation is given in place of the caller's handler.
  class completion {
   public:
    using executor_type =
        decltype(serial_executor(std::declval<Handler&>(), std::declval<IoExecutor&>()));
    using allocator_type = given_allocator;
    using cancellation_slot_type = asio::cancellation_slot;

    explicit completion(pointer op) noexcept : op_(std::move(op)) {}
    completion(completion&&) noexcept = default;
    completion(const completion&) = delete;
    completion& operator=(const completion&) = delete;
    completion& operator=(completion&&) = delete;

    ~completion() {
      if (op_) op_->finish();
    }

    [[nodiscard]] executor_type get_executor() const noexcept { return op_->serial(); }

    [[nodiscard]] allocator_type get_allocator() const noexcept {
      return asio::get_associated_allocator(*op_->handler_);
    }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
      return op_->signal_.slot();
    }

    template <class... Results>
    void operator()(Results&&... results) {
      if (op_->finish()) {
        deliver<std::decay_t<Results>...>(std::forward<Results>(results)...);
      } else {
        const IoExecutor io = op_->io_;
        post_result(io, std::move(*this),
                    std::tuple<std::decay_t<Results>...>(std::forward<Results>(results)...));
      }
    }

   private:
    template <class... Results>
    void deliver(Results... results) {
      if constexpr (sizeof...(Results) != 0) op_->explain(std::get<0>(std::tie(results...)));
      Handler handler(std::move(*op_->handler_));
      op_->handler_.reset();
      if constexpr (has_own_executor<Handler> && !has_own_place<Handler>) {
        const IoExecutor io = op_->io_;
        op_.reset();
        dispatch_result(io, std::move(handler), std::tuple<Results...>(std::move(results)...));
      } else {
        op_.reset();
        std::move(handler)(std::move(results)...);
      }
    }

    pointer op_;
  };

  /// Calls `initiate(completion)` under the limit. `Failure` is a `failure_of`.
  template <class Failure, class From, std::invocable<completion> Initiate>
  static void start(engine& core, time_point when, time_point now, asio::cancellation_type type,
                    const IoExecutor& io, From&& handler, Initiate initiate) {
    auto slot = asio::get_associated_cancellation_slot(handler);
    const pointer op = make(core, type, io, std::forward<From>(handler));
    completion done(op);
    if (slot.is_connected()) slot.template emplace<link_type>(*op, core.mutex());
    const error_code refusal = op->arm(when, now);
    if (refusal && core.closed(core.lock())) return;
    if constexpr (Failure::possible) {
      if (refusal) return post_result(io, std::move(done), Failure::make(refusal, io));
    }
    const scope_exit started([&op] { op->starting_.store(false, std::memory_order_release); });
    initiate(std::move(done));
    // Its results cannot be made up, so the operation has to run, and is cancelled at once.
    if (refusal) op->cut_short_there(refusal);
  }

 private:
  template <class From>
  limited_op(engine& core, asio::cancellation_type type, IoExecutor io, From&& handler,
             const own_allocator& allocator)
      : limit_state(core, type),
        handler_(std::in_place, std::forward<From>(handler)),
        io_(std::move(io)),
        allocator_(allocator) {}

  ~limited_op() = default;

  template <class From>
  static pointer make(engine& core, asio::cancellation_type type, const IoExecutor& io,
                      From&& handler) {
    own_allocator allocator = [&] {
      if constexpr (recycles) {
        return own_allocator();
      } else {
        return own_allocator(asio::get_associated_allocator(handler));
      }
    }();
    limited_op* const block = allocator.allocate(1);
    scope_exit undo([&] { allocator.deallocate(block, 1); });
    pointer op(new (block) limited_op(core, type, io, std::forward<From>(handler), allocator),
               false);
    undo.dismiss();
    return op;
  }

  void destroy() noexcept override {
    own_allocator allocator = allocator_;
    // A handler that never ran may own the memory.
    std::optional<Handler> handler;
    if (!std::is_empty_v<own_allocator> && handler_) handler.emplace(std::move(*handler_));
    this->~limited_op();
    allocator.deallocate(this, 1);
  }

  [[nodiscard]] auto serial() const noexcept { return serial_executor(*handler_, io_); }

  void cut_short_there(error_code why) {
    asio::dispatch(serial(),
                   asio::bind_allocator(asio::get_associated_allocator(*handler_),
                                        [op = pointer(this), why] { op->cut_short(why); }));
  }

  void ring(held_lock& held) override {
    if (starting_.load(std::memory_order_acquire)) {
      // Another thread is still starting the operation, which could miss the emit.
      core_.set(held, *this, expiry, expiry);
      return;
    }
    held.unlock();
    cut_short_there(error::timeout);
  }

  std::optional<Handler> handler_;
  IoExecutor io_;
  [[no_unique_address]] own_allocator allocator_;
};

}  // namespace tickwheel::detail
