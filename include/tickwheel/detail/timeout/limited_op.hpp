#pragma once

#include <tickwheel/detail/asio/allocator_for.hpp>
#include <tickwheel/detail/asio/hooks.hpp>
#include <tickwheel/detail/limit/context_watch.hpp>
#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/limit/post_result.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/timeout/limit_state.hpp>
#include <tickwheel/detail/timeout/repeat_rule.hpp>

#include <memory>
#include <optional>

namespace tickwheel::detail {

/// One operation under `timeout` or `deadline`: its limit, and the caller's handler.
template <class Handler, io_executor IoExecutor, class RepeatRule, bool IsCoroutine, class Terms>
class limited_op final : public limit_state {
  using pointer = boost::intrusive_ptr<limited_op>;
  using given_allocator = asio::associated_allocator_t<Handler>;
  static constexpr bool has_wall_part = std::same_as<Terms, wall_limit_terms>;
  static constexpr bool recycles = has_default_allocator<Handler>;
  using own_allocator = allocator_of<limited_op, Handler>;

 public:
  /// What the operation is given in place of the caller's handler.
  class completion : public forwards_hooks<completion> {
   public:
    using executor_type =
        decltype(serial_executor(std::declval<Handler&>(), std::declval<IoExecutor&>()));
    using allocator_type = given_allocator;
    using cancellation_slot_type = inline_signal::slot_type;

    /// For an operation that has just been made.
    explicit completion(limited_op& op) noexcept : op_(&op) { op.add_reference_unshared(); }
    completion(completion&& other) noexcept : op_(std::exchange(other.op_, nullptr)) {}
    completion(const completion&) = delete;
    completion& operator=(const completion&) = delete;
    completion& operator=(completion&&) = delete;

    ~completion() {
      if (op_ != nullptr) [[unlikely]] {
        abandon(op_);
      }
    }

    [[nodiscard]] Handler& wrapped() const noexcept { return *op_->handler_; }

    [[nodiscard]] executor_type get_executor() const noexcept { return op_->serial(); }

    [[nodiscard]] allocator_type get_allocator() const noexcept {
      return asio::get_associated_allocator(*op_->handler_);
    }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
      return op_->signal_.slot();
    }

    template <class... Results>
    void operator()(Results&&... results) {
      if (op_->finish_if_undisturbed()) [[likely]] {
        deliver<std::decay_t<Results>...>(false, std::forward<Results>(results)...);
      } else {
        complete_after_visits<std::decay_t<Results>...>(std::forward<Results>(results)...);
      }
    }

   private:
    /// For an operation that was cancelled, or that has another owner.
    template <class... Results>
    BOOST_NOINLINE void complete_after_visits(Results... results) {
      const auto again_on = [&](const auto& ex) {
        post_result(ex, std::move(*this), std::tuple<Results...>(std::move(results)...));
      };
      // `co_spawn` forwards an emit to its own executor, with a pointer into our signal. If the
      // memory has to be freed before the upcall, one trip through that executor lets it land.
      // Otherwise it is enough that the signal outlasts that trip.
      std::optional<work_on<IoExecutor>> io_work;
      if (op_->io_ && op_->emit_may_be_queued()) {
        io_work.emplace(hold_work(*op_->io_));
        if (IsCoroutine && !recycles) {
          op_->stop(op_->core().lock());
          op_->emitted_ = false;
          return again_on(IoExecutor(*op_->io_));
        }
      }
      if (!op_->finish(can_post<executor_type> || op_->io_)) return again_on(op_->posts_on());
      const bool keep_signal = recycles && op_->io_ && op_->emit_may_be_queued();
      deliver<Results...>(keep_signal, std::move(results)...);
    }

    template <class... Results>
    void deliver(bool keep_signal, Results... results) {
      if constexpr (sizeof...(Results) != 0) op_->explain(std::get<0>(std::tie(results...)));
      Handler handler(std::move(*op_->handler_));
      op_->handler_.reset();
      if (keep_signal) [[unlikely]] {
        op_->outlast_emit();
      }
      if constexpr (has_own_executor<Handler> && !has_serial_executor<Handler>) {
        const IoExecutor io = *op_->io_;
        release();
        dispatch_result(io, std::move(handler), std::tuple<Results...>(std::move(results)...));
      } else {
        release();
        std::move(handler)(std::move(results)...);
      }
    }

    // Out of line, because each move of a handler leaves one to destroy.
    BOOST_NOINLINE static void abandon(limited_op* op) noexcept {
      op->drop();
      intrusive_ptr_release(op);
    }

    void release() noexcept { intrusive_ptr_release(std::exchange(op_, nullptr)); }

    limited_op* op_;  // Owns a reference.
  };

  /// Calls `initiate(completion)` under the limit. `Failure` is a `failure_of`. `on_own_wheel` says
  /// that `source` is known to be the engine of the context of `io`.
  template <class Failure, class Io, class From, std::invocable<completion> Initiate>
  static void start(engine& source, bool on_own_wheel, const Terms& terms, const RepeatRule& rule,
                    Io&& io, From&& handler, Initiate initiate) {
    auto theirs = asio::get_associated_cancellation_slot(handler);
    const pointer op = make(source, terms, rule, std::forward<Io>(io), std::forward<From>(handler));
    if (!on_own_wheel || terms.deadline == never) op->watch_context();
    completion done(*op);
    if (theirs.is_connected()) theirs.template emplace<link_type>(*op, source.mutex());
    const bool may_run = op->arm(terms.deadline, terms.now);
    const scope_exit started(
        [&starting = op->starting_] { starting.store(false, std::memory_order_release); });
    if (!may_run) [[unlikely]] {
      if (source.closed(source.lock())) return;
      op->watch_context();
      // The completion names the cause.
      if constexpr (Failure::possible) {
        auto results = Failure::make(asio::error::operation_aborted, *op->io_);
        return post_result(op->posts_on(), std::move(done), std::move(results));
      }
    }
    initiate(std::move(done));
    // Its results cannot be made up, so the operation has to run, and is cancelled at once.
    if (!may_run) op->visit(terms.now);
  }

 private:
  template <class Io, class From>
  limited_op(engine& source, const Terms& terms, RepeatRule rule, Io&& io, From&& handler,
             const own_allocator& allocator)
      : limit_state(source, terms),
        handler_(std::in_place, std::forward<From>(handler)),
        io_(std::in_place, std::forward<Io>(io)),
        allocator_(allocator),
        rule_(std::move(rule)) {
    if constexpr (has_wall_part) {
      wall_.when = terms.wall;
      on_wall_clock = true;
    }
  }

  ~limited_op() = default;

  template <class Io, class From>
  static pointer make(engine& source, const Terms& terms, const RepeatRule& rule, Io&& io,
                      From&& handler) {
    own_allocator allocator = allocator_for<limited_op>(handler);
    limited_op* const block = allocator.allocate(1);
    scope_exit undo([&] { allocator.deallocate(block, 1); });
    pointer op(new (block) limited_op(source, terms, rule, std::forward<Io>(io),
                                      std::forward<From>(handler), allocator),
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

  BOOST_NOINLINE void outlast_emit() {
    // What is left may be destroyed on a thread that has no right to the wheel.
    if (references() == 1) {
      watch_.reset();
      leave_wheel();
    }
    asio::post(*io_, [signal_owner = pointer(this)] {});
  }

  // If the handler is bound to another context, the completion or a visit may be in that one's
  // queue when the operation's own context is destroyed.

  [[nodiscard]] bool may_outlive_io() const noexcept {
    return io_ && handler_ && may_outlive_context(*handler_, *io_);
  }

  /// For when no alarm on that context will tell of its shutdown.
  void watch_context() {
    if (watch_ || !may_outlive_io()) return;
    watch_ = std::make_unique<context_watch>(
        context_of(*io_), [](void* op) noexcept { static_cast<limited_op*>(op)->forget_io(); },
        this);
  }

  void abandon(held_lock& held) noexcept override {
    held.unlock();
    if (!watch_ && may_outlive_io()) forget_io();
  }

  void forget_io() noexcept {
    disarm(core().lock());
    io_.reset();
    // What `co_spawn` puts there has a copy of the executor.
    if (IsCoroutine) signal_.clear();
  }

  /// The completion was destroyed without being called. As in Asio, the handler goes with it, even
  /// if a visit keeps the rest: it may own things that cannot outlive the operation's context.
  void drop() noexcept {
    finish(false);
    const bool in_use =
        starting_.load(std::memory_order_acquire) || visiting_.load(std::memory_order_acquire);
    if (in_use || references() == 1 || !has_serial_executor<Handler>) return;
    if (may_outlive_io()) forget_io();
    watch_.reset();
    if (std::is_empty_v<own_allocator>) handler_.reset();
  }

  [[nodiscard]] typename completion::executor_type serial() const noexcept {
    if constexpr (has_serial_executor<Handler>) {
      // Only a handler that is bound elsewhere is still there when `io_` has gone.
      if (!io_) return handler_executor(*handler_, asio::system_executor());
      return handler_executor(*handler_, *io_);
    } else {
      return *io_;
    }
  }

  [[nodiscard]] auto posts_on() const {
    return posting_executor(serial(), [this] { return *io_; });
  }

  [[nodiscard]] wall_deadline* wall_part() noexcept override {
    if constexpr (has_wall_part) return &wall_;
    return nullptr;
  }

  [[nodiscard]] duration grace() const noexcept override { return rule_.grace(IsCoroutine); }

  [[nodiscard]] bool repeats_outside_cancellation() const noexcept override {
    return rule_.repeats_outside_cancellation;
  }

  void visit(time_point now) override {
    const auto ex = serial();
    visiting_.store(false, std::memory_order_release);
    asio::dispatch(ex, [self = pointer(this), now] {
      // A handler from `strand.wrap` names its strand only through the hook.
      limit_visit arrival{self, {now}};
      if (self->handler_) invoke_by_hook(arrival, *self->handler_);
    });
  }

  std::optional<Handler> handler_;
  std::optional<IoExecutor> io_;  // Empty once its context has shut down, if the handler's has not.
  std::unique_ptr<context_watch> watch_;
  [[no_unique_address]] own_allocator allocator_;
  [[no_unique_address]] RepeatRule rule_;
  [[no_unique_address]] std::conditional_t<has_wall_part, wall_deadline, std::tuple<>> wall_;
};

}  // namespace tickwheel::detail
