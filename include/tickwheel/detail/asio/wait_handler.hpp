#pragma once

#include <tickwheel/detail/asio/allocator_for.hpp>
#include <tickwheel/detail/asio/context_wait.hpp>
#include <tickwheel/detail/asio/executor_ref.hpp>
#include <tickwheel/detail/asio/executor_wait.hpp>
#include <tickwheel/detail/asio/handler_executor.hpp>
#include <tickwheel/detail/asio/hooks.hpp>
#include <tickwheel/detail/asio/strand_wait.hpp>
#include <tickwheel/detail/asio/wrapping_strand.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/error.hpp>

#include <memory>

namespace tickwheel::detail {

/// A wait on a timer that the caller owns.
struct on_entry {
  timer_entry& entry;
  origin source;

  struct storage {};
  [[nodiscard]] timer_entry& prepare(storage& /*none*/) const noexcept { return entry; }
};

/// A wait that brings its own timer.
struct until {
  time_point expiry;
  origin source;

  using storage = timer_entry;
  [[nodiscard]] timer_entry& prepare(storage& entry) const noexcept {
    entry.expiry = expiry;
    return entry;
  }
};

/// The same, on the wall clock.
struct until_wall_time {
  wall_time expiry;
  wall_clock* clock;
  origin source;

  using storage = wall_entry;
  [[nodiscard]] timer_entry& prepare(storage& entry) const noexcept {
    entry.wall.when = expiry;
    entry.wall.clock = clock;
    return entry;
  }
};

/// Base of a wait whose handler may have a cancellation slot.
template <std::derived_from<wait_op> Route>
class cancellable_wait : public Route {
 public:
  using link_type = slot_link<cancellable_wait, spin_lock>;

  link_type* link = nullptr;

 protected:
  using Route::Route;
  ~cancellable_wait() = default;

 private:
  void cut_link() noexcept final { link_type::cut(*this); }
};

template <class Handler>
concept may_have_slot =
    !std::same_as<asio::associated_cancellation_slot_t<Handler, on_entry*>, on_entry*>;

template <class Handler, class Route>
using wait_base = std::conditional_t<may_have_slot<Handler>, cancellable_wait<Route>, Route>;

/// A wait with its handler.
///
/// A small callback with no allocator or executor, on the context itself, comes from the engine's
/// pool. Any other wait is allocated as Asio's own operations are.
template <class Handler, std::derived_from<wait_op> Route, class Where>
class wait_handler final : public wait_base<Handler, Route> {
 public:
  /// If this throws, nothing has changed but the handler.
  template <class From, class... RouteArgs>
  static void start(engine& source, const Where& where, From&& handler, const RouteArgs&... route) {
    held_lock held(source.mutex(), std::defer_lock);
    wait_handler* op = nullptr;
    if constexpr (pooled() && std::is_trivially_copyable_v<Handler> && !may_have_slot<Handler> &&
                  !is_tracked) {
      // Copying runs none of the user's code, so the lock is taken only once.
      held.lock();
      const block_pool::block block = source.pool(held).take(units());
      op = new (block.memory) wait_handler(block, std::forward<From>(handler));
    } else {
      op = make(source, std::forward<From>(handler), route...);
      op->tracked_.started(driver::of(source).context(), &where.prepare(op->storage_));
      held.lock();
    }
    source.start(held, where.prepare(op->storage_), *op, where.source);
  }

  void complete() override {
    const outcome how = this->result.load(std::memory_order_relaxed);
    allocator_type allocator = allocator_for<wait_handler>(handler_);
    tracked_wait tracked = tracked_;
    scope_exit undo([&] { destroy(allocator); });
    // The handler may own the memory, so it has to outlive the deallocation.
    bound_result<Handler> bound(0, std::move(handler_), to_error(how));
    undo.dismiss();
    destroy(allocator);
    tracked.complete(bound.arg1_, how != outcome::abandoned,
                     [&] { invoke_by_hook(bound, bound.handler_); });
  }

 private:
  using base = wait_base<Handler, Route>;
  using allocator_type = allocator_of<wait_handler, Handler>;

  static constexpr bool is_tracked = !std::is_empty_v<tracked_wait>;

  static constexpr std::uint8_t units() noexcept { return block_pool::units_for<wait_handler>; }
  static constexpr bool pooled() noexcept {
    return std::same_as<Route, context_wait> && has_default_allocator<Handler> &&
           !has_own_executor<Handler> && units() != 0;
  }

  static error_code to_error(outcome how) noexcept {
    if (how == outcome::fired) return {};
    if (how == outcome::refused) return error::too_many_timers;
    if (how == outcome::stopped) return error::stopped;
    return asio::error::operation_aborted;
  }

  template <class From, class... RouteArgs>
  wait_handler([[maybe_unused]] block_pool::block block, From&& handler, const RouteArgs&... route)
      : base(route...), handler_(std::forward<From>(handler)) {
    if constexpr (pooled()) this->slab = block.slab;
  }

  ~wait_handler() = default;

  template <class From, class... RouteArgs>
  static wait_handler* make(engine& source, From&& handler, const RouteArgs&... route) {
    allocator_type allocator = allocator_for<wait_handler>(handler);
    [[maybe_unused]] auto slot = asio::get_associated_cancellation_slot(handler);
    block_pool::block block;
    if constexpr (pooled()) {
      block = source.pool(source.lock()).take(units());
    } else {
      block.memory = allocator.allocate(1);
    }
    wait_handler* op = nullptr;
    scope_exit undo([&] {
      if (op != nullptr) op->~wait_handler();
      if constexpr (pooled()) {
        source.pool(source.lock()).give_back(block, units());
      } else {
        allocator.deallocate(static_cast<wait_handler*>(block.memory), 1);
      }
    });
    op = new (block.memory) wait_handler(block, std::forward<From>(handler), route...);
    if constexpr (may_have_slot<Handler>) {
      op->in_slot = slot.is_connected();
      if (op->in_slot) slot.template emplace<typename base::link_type>(*op, source.mutex());
    }
    undo.dismiss();
    return op;
  }

  void destroy([[maybe_unused]] allocator_type& allocator) noexcept {
    if constexpr (pooled()) {
      engine& home = *this->core;
      const block_pool::block block{this, this->slab};
      this->~wait_handler();
      home.pool(home.lock()).give_back(block, units());
    } else {
      this->~wait_handler();
      allocator.deallocate(this, 1);
    }
  }

  Handler handler_;
  [[no_unique_address]] typename Where::storage storage_;
  [[no_unique_address]] tracked_wait tracked_;
};

template <class Route, class Where, class Handler, class... RouteArgs>
void start_on(engine& core, const Where& where, Handler&& handler, const RouteArgs&... route) {
  wait_handler<std::decay_t<Handler>, Route, Where>::start(
      core, where, std::forward<Handler>(handler), route...);
}

/// `io` is the timer's `executor_ref`.
template <class Io, class Where, class Handler>
void start_wait(const Io& io, const Where& where, Handler&& handler) {
  using handler_type = std::decay_t<Handler>;
  // It may refer into the handler. A route has taken what it needs before that is moved.
  const auto& ex = [&]() -> decltype(auto) {
    if constexpr (is_wrapped_by_strand<handler_type>) {
      return wrapping_strand<handler_type, std::nullptr_t>::get(handler, nullptr);
    } else {
      return handler_executor(handler, io.get());
    }
  }();
  engine& core = io.core();
  if (!is_wrapped_by_strand<handler_type> && io.is_direct()) {
    const asio::execution_context& context = driver::of(core).context();
    const auto on_context = [&] {
      start_on<context_wait>(core, where, std::forward<Handler>(handler));
    };
    const auto on_strand = [&](const auto& strand) {
      start_on<strand_wait>(core, where, std::forward<Handler>(handler), strand);
    };
    // The timer's executor is a good guess at the handler's, and a wrong guess costs time.
    if (io.is_plain() && (!has_own_executor<handler_type> || runs_anywhere_on(context, ex)))
      return on_context();
    if (with_strand(context, ex, on_strand)) return;
    if (runs_anywhere_on(context, ex)) return on_context();
  }
  const auto allocator = asio::get_associated_allocator(handler);
  using any_route =
      basic_executor_wait<std::decay_t<decltype(ex)>, std::decay_t<decltype(io.get())>,
                          std::decay_t<decltype(allocator)>>;
  start_on<any_route>(core, where, std::forward<Handler>(handler), ex, io.get(), allocator);
}

}  // namespace tickwheel::detail
