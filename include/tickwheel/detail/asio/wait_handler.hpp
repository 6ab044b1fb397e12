#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/executor_ref.hpp>
#include <tickwheel/detail/asio/routes.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>

#include <memory>

namespace tickwheel::detail {

/// A wait on a timer that the caller owns.
struct on_entry {
  timer_entry& entry;

  struct storage {};
  [[nodiscard]] bool unbatched() const noexcept { return entry.unbatched(); }
  [[nodiscard]] timer_entry& prepare(storage& /*none*/) const noexcept { return entry; }
};

/// A wait that brings its own timer.
struct until {
  time_point expiry;

  using storage = timer_entry;
  [[nodiscard]] static bool unbatched() noexcept { return false; }
  [[nodiscard]] timer_entry& prepare(storage& entry) const noexcept {
    entry.expiry = expiry;
    return entry;
  }
};

/// A wait with its handler.
///
/// Where that has no allocator, a batched wait comes from the engine's pool, whose lock the batch
/// takes in any case. Any other is recycled as Asio's own operations are, with no lock.
template <class Handler, std::derived_from<wait_op> Route, class Where>
class wait_handler final : public Route {
 public:
  /// If this throws, nothing has changed but the handler.
  template <class From, class... RouteArgs>
  static void start(engine& source, const Where& where, From&& handler, RouteArgs&... route) {
    if constexpr (pooled() && std::is_trivially_copyable_v<Handler>) {
      // Copying runs none of the user's code, so one turn of the lock does it all.
      held_lock held = source.lock();
      const block_pool::block block = source.pool(held).take(lines());
      auto* const op = new (block.memory) wait_handler(block, std::forward<From>(handler));
      source.start(held, where.prepare(op->storage_), *op);
    } else {
      wait_handler& op = make(source, std::forward<From>(handler), route...);
      held_lock held = source.lock();
      source.start(held, where.prepare(op.storage_), op);
    }
  }

  void complete(outcome how) override {
    allocator_type allocator = allocator_for<wait_handler>(handler_);
    scope_exit undo([&] { destroy(allocator); });
    if (how == outcome::abandoned && std::is_empty_v<allocator_type>) return;
    // The handler may own the memory, so it has to outlive the deallocation.
    Handler handler(std::move(handler_));
    undo.dismiss();
    destroy(allocator);
    if (how != outcome::abandoned) std::move(handler)(to_error(how));
  }

 private:
  using allocator_type = allocator_of<wait_handler, Handler>;

  static constexpr std::uint8_t lines() noexcept { return block_pool::lines_for<wait_handler>; }
  static constexpr bool pooled() noexcept {
    return std::same_as<Route, batch_route> && has_default_allocator<Handler> && lines() != 0;
  }

  static error_code to_error(outcome how) noexcept {
    if (how == outcome::fired) return {};
    if (how == outcome::aborted) return asio::error::operation_aborted;
    return error::too_many_timers;
  }

  template <class From, class... RouteArgs>
  wait_handler(block_pool::block block, From&& handler, RouteArgs&... route)
      : Route(route...), handler_(std::forward<From>(handler)) {
    this->pooled_lines = pooled() ? lines() : 0;
    this->pooled_slab = block.slab;
  }

  ~wait_handler() = default;

  template <class From, class... RouteArgs>
  static wait_handler& make(engine& source, From&& handler, RouteArgs&... route) {
    allocator_type allocator = allocator_for<wait_handler>(handler);
    [[maybe_unused]] auto slot = asio::get_associated_cancellation_slot(handler);
    block_pool::block block;
    if constexpr (pooled()) {
      block = source.pool(source.lock()).take(lines());
    } else {
      block.memory = allocator.allocate(1);
    }
    wait_handler* op = nullptr;
    scope_exit undo([&] {
      if (op != nullptr) op->~wait_handler();
      if constexpr (pooled()) {
        source.pool(source.lock()).give_back(block, lines());
      } else {
        allocator.deallocate(static_cast<wait_handler*>(block.memory), 1);
      }
    });
    op = new (block.memory) wait_handler(block, std::forward<From>(handler), route...);
    if constexpr (std::derived_from<Route, unbatched_wait>) {
      if (slot.is_connected())
        slot.template emplace<unbatched_wait::link_type>(*op, source.mutex());
    }
    undo.dismiss();
    return *op;
  }

  void destroy([[maybe_unused]] allocator_type& allocator) noexcept {
    this->~wait_handler();
    if constexpr (!pooled()) allocator.deallocate(this, 1);
  }

  Handler handler_;
  [[no_unique_address]] typename Where::storage storage_;
};

template <class Route, class Where, class Handler, class... RouteArgs>
void start_on(engine& core, const Where& where, Handler&& handler, RouteArgs&... route) {
  wait_handler<std::decay_t<Handler>, Route, Where>::start(
      core, where, std::forward<Handler>(handler), route...);
}

/// Starts a wait on the cheapest route that reaches the handler's executor. `io` is the timer's
/// `executor_ref` or `executor_view`.
template <class Io, class Where, class Handler>
void start_wait(const Io& io, const Where& where, Handler&& handler) {
  using io_executor_type = std::decay_t<decltype(io.get())>;
  constexpr bool own_executor = has_own_executor<std::decay_t<Handler>>;
  engine& core = io.core();
  bare_context& context = io.home().context();
  if constexpr (!own_executor) {
    if (io.is_plain() && context.io() != nullptr && !where.unbatched() &&
        !asio::get_associated_cancellation_slot(handler).is_connected()) {
      return start_on<batch_route>(core, where, std::forward<Handler>(handler));
    }
  }
  const auto& ex = [&]() -> decltype(auto) {
    if constexpr (own_executor) {
      return asio::associated_executor_t<std::decay_t<Handler>, io_executor_type>(
          asio::get_associated_executor(handler, io.get()));
    } else {
      return io.get();
    }
  }();
  // The service's own work stands in for work on the context's executor and on its strands.
  if (!own_executor || io.is_plain() ||
      context.with_strand(io.get(), [](const auto& /*strand*/) {})) {
    if (own_executor && io.is_plain() && context.is_plain(ex)) {
      return start_on<context_route>(core, where, std::forward<Handler>(handler), core, context);
    }
    const auto on_strand = [&](const auto& strand) {
      start_on<strand_route>(core, where, std::forward<Handler>(handler), core, strand);
    };
    if (context.with_strand(ex, on_strand)) return;
    if (context.is_plain(ex)) {
      return start_on<context_route>(core, where, std::forward<Handler>(handler), core, context);
    }
  }
  const auto allocator = asio::get_associated_allocator(handler);
  using last_resort = executor_route<std::decay_t<decltype(ex)>, io_executor_type,
                                     std::decay_t<decltype(allocator)>>;
  start_on<last_resort>(core, where, std::forward<Handler>(handler), core, context, ex, io.get(),
                        allocator);
}

}  // namespace tickwheel::detail
