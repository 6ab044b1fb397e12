#pragma once

#include <tickwheel/detail/asio/hooks.hpp>
#include <tickwheel/detail/asio/post_result.hpp>
#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/timeout/grace.hpp>
#include <tickwheel/detail/timeout/limit_state.hpp>

#include <memory>
#include <optional>

namespace tickwheel::detail {

/// One operation under `timeout` or `deadline`: its limit, and the caller's handler.
template <class Handler, executor IoExecutor, class Grace, bool IsCoroutine>
class limited_op final : public limit_state {
  using pointer = boost::intrusive_ptr<limited_op>;
  using given_allocator = asio::associated_allocator_t<Handler>;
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

    explicit completion(limited_op& op) noexcept : op_(&op) { intrusive_ptr_add_ref(op_); }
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
      using values = std::tuple<std::decay_t<Results>...>;
      // `co_spawn` forwards an emit to its own executor, with a pointer into our signal. If the
      // memory has to be freed before the upcall, one trip through that executor lets it land.
      std::optional<work_on<IoExecutor>> io_work;
      if (op_->emit_may_be_queued()) [[unlikely]] {
        const IoExecutor io = op_->io_;
        io_work.emplace(hold_work(io));
        if (IsCoroutine && !recycles) {
          op_->stop(op_->core().lock());
          op_->emitted_ = false;
          return post_result(io, std::move(*this), values(std::forward<Results>(results)...));
        }
      }
      if (op_->finish())
        return deliver<std::decay_t<Results>...>(std::forward<Results>(results)...);
      // The operation's own context may have run out of work, but the handler's has not.
      const auto via = [&] {
        if constexpr (can_post<executor_type>) {
          return get_executor();
        } else {
          return op_->io_;
        }
      }();
      post_result(via, std::move(*this), values(std::forward<Results>(results)...));
    }

   private:
    template <class... Results>
    void deliver(Results... results) {
      if constexpr (sizeof...(Results) != 0) op_->explain(std::get<0>(std::tie(results...)));
      Handler handler(std::move(*op_->handler_));
      op_->handler_.reset();
      // Otherwise it is enough that the signal outlasts such an emit.
      if (recycles && op_->emit_may_be_queued())
        asio::post(op_->io_, [signal_owner = pointer(op_)] {});
      if constexpr (has_own_executor<Handler> && !has_serial_executor<Handler>) {
        const IoExecutor io = op_->io_;
        release();
        dispatch_result(io, std::move(handler), std::tuple<Results...>(std::move(results)...));
      } else {
        release();
        std::move(handler)(std::move(results)...);
      }
    }

    // Out of line, because each move of a handler leaves one to destroy.
    BOOST_NOINLINE static void abandon(limited_op* op) noexcept {
      pointer(op, false)->finish(false);
    }

    void release() noexcept { intrusive_ptr_release(std::exchange(op_, nullptr)); }

    limited_op* op_;  // Owns a reference.
  };

  /// Calls `initiate(completion)` under the limit. `Failure` is a `failure_of`.
  template <class Failure, class From, std::invocable<completion> Initiate>
  static void start(engine& source, time_point when, time_point now, asio::cancellation_type type,
                    const Grace& grace_rule, const IoExecutor& io, From&& handler,
                    Initiate initiate) {
    auto theirs = asio::get_associated_cancellation_slot(handler);
    const pointer op = make(source, type, grace_rule, io, std::forward<From>(handler));
    completion done(*op);
    if (theirs.is_connected()) theirs.template emplace<link_type>(*op, source.mutex());
    const error_code refusal = op->arm(when, now);
    if (refusal && source.closed(source.lock())) return;
    if constexpr (Failure::possible) {
      if (refusal) return post_result(io, std::move(done), Failure::make(refusal, io));
    }
    const scope_exit started(
        [&starting = op->starting_] { starting.store(false, std::memory_order_release); });
    initiate(std::move(done));
    // Its results cannot be made up, so the operation has to run, and is cancelled at once.
    if (refusal) op->visit(now);
  }

 private:
  template <class From>
  limited_op(engine& source, asio::cancellation_type type, Grace grace_rule, const IoExecutor& io,
             From&& handler, const own_allocator& allocator)
      : limit_state(source, type),
        handler_(std::in_place, std::forward<From>(handler)),
        io_(io),
        allocator_(allocator),
        grace_(std::move(grace_rule)) {}

  ~limited_op() = default;

  template <class From>
  static pointer make(engine& source, asio::cancellation_type type, const Grace& grace_rule,
                      const IoExecutor& io, From&& handler) {
    own_allocator allocator = allocator_for<limited_op>(handler);
    limited_op* const block = allocator.allocate(1);
    scope_exit undo([&] { allocator.deallocate(block, 1); });
    pointer op(new (block)
                   limited_op(source, type, grace_rule, io, std::forward<From>(handler), allocator),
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

  [[nodiscard]] duration grace() const noexcept override { return grace_(IsCoroutine); }

  [[nodiscard]] bool insists() const noexcept override { return is_insistent<Grace>; }

  void visit(time_point now) override {
    if constexpr (has_own_executor<Handler>) {
      dispatch_visit(serial(), *this, {now});
    } else {
      // A handler from `strand.wrap` names no executor, but has a hook.
      asio::dispatch(io_, [self = pointer(this), now] {
        limit_visit arrival{self, {now}};
        if (self->handler_) invoke_by_hook(arrival, *self->handler_);
      });
    }
  }

  std::optional<Handler> handler_;
  IoExecutor io_;
  [[no_unique_address]] own_allocator allocator_;
  [[no_unique_address]] Grace grace_;
};

}  // namespace tickwheel::detail
