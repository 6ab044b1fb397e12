#pragma once

#include <tickwheel/detail/limit/context_watch.hpp>
#include <tickwheel/detail/limit/post_result.hpp>
#include <tickwheel/detail/limit/repeats.hpp>
#include <tickwheel/detail/retry/step_executor.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(bind_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(cancellation_signal.hpp)

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// Base of an operation that may have several steps pending, which `async_compose` does not allow.
///
/// It lives in the handler's allocator. Each step owns a share, and the last one to end frees it
/// and calls the handler with `Derived::take_results()`. Steps use that allocator too, unless they
/// are `Concurrent`: it need not be thread-safe.
///
/// The steps and `Derived::cancel()` run one at a time, on `step_executor`. `Derived::begin()` runs
/// on the caller's thread, so it touches nothing once it has started a step.
///
/// If the executor's context shuts down while a step is queued on another, `Derived::forget_io()`
/// releases what it has of that context. The steps then do nothing, and the handler is destroyed.
template <class Derived, class Handler, io_executor Executor, bool Concurrent>
class composed_state : pinned {
  using given_allocator = asio::associated_allocator_t<Handler>;
  using own_allocator =
      typename std::allocator_traits<given_allocator>::template rebind_alloc<Derived>;
  using strand_type = decltype(ensure_strand(std::declval<Executor&>()));
  using serial_type = decltype(step_executor(std::declval<Handler&>(), std::declval<Executor&>(),
                                             std::declval<strand_type&>()));

 public:
  using link_type = slot_link<composed_state, spin_lock>;

  /// Makes the state from `args`, and calls its `begin()`.
  template <class... Args>
  static void start(Handler handler, const Executor& ex, Args&&... args) {
    own_allocator memory(asio::get_associated_allocator(handler));
    auto slot = asio::get_associated_cancellation_slot(handler);
    Derived* const block = memory.allocate(1);
    scope_exit undo([&] { memory.deallocate(block, 1); });
    share self(*new (block) Derived(handler, ex, std::forward<Args>(args)...));
    undo.dismiss();
    block->watch_context();
    if (slot.is_connected()) slot.template emplace<link_type>(*block, block->link_lock_);
    block->begin();
    block->end_start();
    self.end(false);
  }

  void cancel_requested(held_lock& held, asio::cancellation_type type) {
    if (type == asio::cancellation_type::none) return;
    cancelled_.store(true, std::memory_order_relaxed);
    if (starting_) {
      held_back_ |= type;
      return;
    }
    share self(derived());
    held.unlock();
    send_cancellation(type);
    self.end(false);
  }

  link_type* link = nullptr;

 protected:
  ~composed_state() = default;

  [[nodiscard]] const Executor& executor() const noexcept { return io_->executor; }
  [[nodiscard]] const strand_type& strand() const noexcept { return io_->strand; }
  [[nodiscard]] given_allocator allocator() const noexcept {
    return asio::get_associated_allocator(handler_);
  }

  /// True from the caller's emit on, which may be before `Derived::cancel()` runs.
  [[nodiscard]] bool cancelled() const noexcept {
    return cancelled_.load(std::memory_order_relaxed);
  }

  /// A handler that calls `function(results...)` on the serial executor.
  template <class Function>
  auto step(Function function, asio::cancellation_slot slot = {}) {
    return step_handler<Function>{share(derived()), std::move(function), slot};
  }

 private:
  friend Derived;

  composed_state(Handler& handler, const Executor& ex)
      : handler_(std::move(handler)),
        io_(std::in_place, ex),
        serial_(step_executor(handler_, ex, strand())),
        handler_work_(hold_work(handler_executor(handler_, ex))) {}

  struct busy_executor {
    explicit busy_executor(const Executor& ex)
        : executor(ex), strand(ensure_strand(ex)), work(hold_work(ex)) {}

    Executor executor;
    strand_type strand;
    work_on<Executor> work;
  };

  /// If the last one is destroyed without `end`, so is the handler.
  class share {
   public:
    explicit share(Derived& state) noexcept : state_(&state) {
      state.shares_.fetch_add(1, std::memory_order_relaxed);
    }

    share(share&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
    share(const share&) = delete;
    share& operator=(const share&) = delete;
    share& operator=(share&&) = delete;

    ~share() {
      if (composed_state* const last = drop()) last->release_handler();
    }

    composed_state* operator->() const noexcept { return state_; }

    void end(bool on_serial_executor) {
      if (composed_state* const last = drop()) last->complete(on_serial_executor);
    }

   private:
    composed_state* drop() noexcept {
      composed_state* const state = std::exchange(state_, nullptr);
      if (state == nullptr) return nullptr;
      // Under the lock, so that no cancellation takes a share of what is about to be destroyed.
      const held_lock held(state->link_lock_);
      if (state->shares_.fetch_sub(1, std::memory_order_acq_rel) != 1) return nullptr;
      link_type::cut(*state);
      return state;
    }

    composed_state* state_;
  };

  template <class Function>
  struct step_handler {
    using executor_type = serial_type;
    using allocator_type = std::conditional_t<Concurrent, std::allocator<void>, given_allocator>;
    using cancellation_slot_type = asio::cancellation_slot;

    [[nodiscard]] executor_type get_executor() const noexcept { return self->serial_; }
    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

    [[nodiscard]] allocator_type get_allocator() const noexcept {
      if constexpr (Concurrent) {
        return {};
      } else {
        return self->allocator();
      }
    }

    template <class... Results>
    void operator()(Results&&... results) {
      share mine(std::move(self));
      if (!mine->io_) return;
      function(std::forward<Results>(results)...);
      mine.end(true);
    }

    share self;
    Function function;
    asio::cancellation_slot slot;
  };

  [[nodiscard]] Derived& derived() noexcept { return static_cast<Derived&>(*this); }

  void end_start() {
    held_lock held(link_lock_);
    starting_ = false;
    held.unlock();
    if (held_back_ != asio::cancellation_type::none) send_cancellation(held_back_);
  }

  void send_cancellation(asio::cancellation_type type) {
    auto cancel = step([this, type, is_repeat = repeat_scope::is_repeat()] {
      const repeat_scope scope(is_repeat);
      derived().cancel(type);
    });
    // The lambda hides the handler's allocator, which a step on another thread may be using.
    asio::dispatch(serial_, [cancel = std::move(cancel)]() mutable { cancel(); });
  }

  void watch_context() {
    if (!may_outlive_context(asio::bind_executor(serial_, [] {}), executor())) return;
    watch_.emplace(
        context_of(executor()),
        [](void* self) noexcept { static_cast<composed_state*>(self)->context_shuts_down(); },
        this);
  }

  void context_shuts_down() noexcept {
    const share self(derived());
    {
      const held_lock held(link_lock_);
      link_type::cut(*this);
    }
    // The wheel goes first, so that a pause is destroyed, and not sent to the other context.
    driver_of(executor()).shut_down();
    derived().forget_io();
    io_.reset();
  }

  /// Frees the state. The handler may own its memory, so it has to outlive that.
  Handler release_handler() {
    own_allocator memory(asio::get_associated_allocator(handler_));
    Handler handler(std::move(handler_));
    Derived* const self = &derived();
    self->~Derived();
    memory.deallocate(self, 1);
    return handler;
  }

  void complete(bool on_serial_executor) {
    auto results = derived().take_results();
    const Executor ex = executor();
    const serial_type serial = serial_;
    [[maybe_unused]] const auto work = std::pair(std::move(io_->work), std::move(handler_work_));
    Handler handler = release_handler();
    if (!results) return;
    if (!on_serial_executor) return post_result(ex, std::move(handler), std::move(*results));
    dispatch_result(serial, std::move(handler), std::move(*results));
  }

  Handler handler_;
  std::optional<busy_executor> io_;  // Empty once its context has shut down.
  serial_type serial_;
  std::optional<context_watch> watch_;
  work_on<handler_executor_t<Handler, Executor>> handler_work_;
  std::atomic<std::size_t> shares_{0};
  std::atomic<bool> cancelled_{false};
  spin_lock link_lock_{true};  // Also guards the two below, until the start has ended.
  bool starting_ = true;
  asio::cancellation_type held_back_ = asio::cancellation_type::none;
};

}  // namespace tickwheel::detail
