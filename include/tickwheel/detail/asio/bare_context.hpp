#pragma once

#include <tickwheel/detail/asio/arena.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/erased_executor.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)
#include TICKWHEEL_ASIO_HEADER(strand.hpp)
#include TICKWHEEL_ASIO_HEADER(thread_pool.hpp)

#include <atomic>
#include <mutex>
#include <optional>

namespace tickwheel::detail {

using io_strand = asio::strand<asio::io_context::executor_type>;
using pool_strand = asio::strand<asio::thread_pool::executor_type>;

/// A strand converts to one on another type of executor, and stays the same strand. This is the
/// step between an `any_io_executor` and the type that it is known to hold.
template <class Context>
struct known_executor : Context::executor_type {
  explicit known_executor(const asio::any_io_executor& ex) noexcept
      : Context::executor_type(*ex.target<typename Context::executor_type>()) {}
};

/// Queues functions on an execution context itself, past any strand or work tracking.
///
/// Asio gives a service no executor, so this learns one from the timers. Thread-safe.
class bare_context : pinned {
 public:
  /// Queues in the arena. Unless told never to block, it is to be used only from a handler of the
  /// context, and calls the function there.
  class executor_type {
   public:
    explicit executor_type(bare_context& target) noexcept : target_(&target) {}

    [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*p*/) const noexcept {
      return target_->context_;
    }

    [[nodiscard]] asio::execution::blocking_t query(
        asio::execution::blocking_t /*p*/) const noexcept {
      if (never_blocks_) return asio::execution::blocking_t::never_t{};
      return asio::execution::blocking_t::possibly_t{};
    }

    [[nodiscard]] auto query(asio::execution::allocator_t<void> /*p*/) const noexcept {
      return target_->allocator();
    }

    [[nodiscard]] executor_type require(asio::execution::blocking_t::never_t /*p*/) const noexcept {
      executor_type queueing(*this);
      queueing.never_blocks_ = true;
      return queueing;
    }

    template <class Function>
    void execute(Function&& function) const {
      if (never_blocks_ || !target_->completes_timers_here()) {
        target_->post(std::forward<Function>(function), target_->allocator());
      } else {
        std::decay_t<Function> now(std::forward<Function>(function));
        now();
      }
    }

    friend bool operator==(const executor_type&, const executor_type&) = default;

   private:
    bare_context* target_;
    bool never_blocks_ = false;
  };

  explicit bare_context(asio::execution_context& context) noexcept : context_(context) {}

  [[nodiscard]] arena::allocator<void> allocator() noexcept {
    return arena::allocator<void>(arena_);
  }

  /// Null unless the context is known to be an `io_context`.
  [[nodiscard]] asio::io_context* io() const noexcept { return io_.load(acquire); }

  /// Whether the context has turned out to be an `io_context` or a `thread_pool`.
  [[nodiscard]] bool known() const noexcept {
    return io() != nullptr || pool_.load(acquire) != nullptr;
  }

  /// The context's own executor. Not to be read before a `keep_plain`.
  [[nodiscard]] const asio::any_io_executor& plain() const noexcept { return plain_; }

  /// `ex` is one that `is_plain`.
  void keep_plain(const asio::any_io_executor& ex) {
    if (has_plain_.load(acquire)) return;
    const std::lock_guard held(mutex_);
    if (has_plain_.load(acquire)) return;
    plain_ = ex;
    has_plain_.store(true, std::memory_order_release);
  }

  /// Whether `ex` asks for nothing more than a thread of this context.
  template <class Executor>
  [[nodiscard]] bool is_plain(const Executor& ex) const noexcept {
    if constexpr (std::derived_from<Executor, asio::any_io_executor>) {
      const asio::any_io_executor& erased = ex;
      return has_plain_.load(acquire) ? erased == plain_ : is_pools_own(erased);
    } else if constexpr (std::same_as<Executor, asio::io_context::executor_type> ||
                         std::same_as<Executor, asio::thread_pool::executor_type>) {
      return &context_of(ex) == &context_;
    } else {
      return false;
    }
  }

  /// The strand that `ex` is or wraps, if that runs directly on this context.
  template <class Executor>
  [[nodiscard]] const io_strand* as_strand(const Executor& ex) const noexcept {
    const io_strand* found = nullptr;
    if constexpr (std::same_as<Executor, asio::any_io_executor>) {
      found = ex.template target<io_strand>();
    } else if constexpr (std::same_as<Executor, io_strand>) {
      found = &ex;
    }
    return found != nullptr && is_plain(found->get_inner_executor()) ? found : nullptr;
  }

  /// If `ex` is or wraps a strand directly on this context, calls `use` with that strand, as one on
  /// the context's own type of executor. Returns whether it did.
  template <class Executor, class Use>
  [[nodiscard]] bool with_strand(const Executor& ex, Use use) const {
    if constexpr (std::derived_from<Executor, asio::any_io_executor>) {
      const auto attempt = [&](const auto* strand) {
        return strand != nullptr && this->with_strand(*strand, use);
      };
      return attempt(ex.template target<io_strand>()) ||
             attempt(ex.template target<asio::strand<asio::any_io_executor>>()) ||
             attempt(ex.template target<pool_strand>());
    } else if constexpr (std::same_as<Executor, asio::strand<asio::any_io_executor>>) {
      if (!is_plain(ex.get_inner_executor())) return false;
      if (io() != nullptr) {
        use(io_strand(asio::strand<known_executor<asio::io_context>>(ex)));
      } else {
        use(pool_strand(asio::strand<known_executor<asio::thread_pool>>(ex)));
      }
      return true;
    } else if constexpr (std::same_as<Executor, io_strand> || std::same_as<Executor, pool_strand>) {
      if (!is_plain(ex.get_inner_executor())) return false;
      use(ex);
      return true;
    } else {
      return false;
    }
  }

  template <io_executor Executor>
  void learn(const Executor& ex) {
    BOOST_ASSERT(&context_of(ex) == &context_);
    if (known()) return;
    using context_type = std::remove_reference_t<decltype(context_of(ex))>;
    if constexpr (std::derived_from<context_type, asio::io_context> ||
                  std::derived_from<context_type, asio::thread_pool>) {
      adopt(context_of(ex));
    } else {
      learn_erased(erase(ex));
    }
  }

  /// Keeps the context running, or ceases to. One caller at a time.
  TICKWHEEL_DECL void hold_work(bool hold) noexcept;

  template <class Function, class Allocator>
  void post(Function&& function, const Allocator& memory) {
    const auto queue_on = [&](const auto& ex) {
      asio::prefer(asio::require(ex, asio::execution::blocking.never),
                   asio::execution::allocator(memory))
          .execute(std::forward<Function>(function));
    };
    if (auto* const context = io()) {
      queue_on(context->get_executor());
    } else if (auto* const pool = pool_.load(acquire)) {
      queue_on(pool->get_executor());
    } else if (const asio::any_io_executor ex = opaque()) {
      queue_on(ex);
    }
  }

  /// A stored strand must not outlive its own service, which may be destroyed before ours.
  void shut_down() noexcept {
    asio::any_io_executor released;
    const std::lock_guard held(mutex_);
    closed_ = true;
    released = std::exchange(opaque_, nullptr);
  }

 private:
  static constexpr auto acquire = std::memory_order_acquire;

  TICKWHEEL_DECL void adopt(asio::io_context& context);
  TICKWHEEL_DECL void adopt(asio::thread_pool& context);
  TICKWHEEL_DECL void learn_erased(const asio::any_io_executor& ex);
  [[nodiscard]] TICKWHEEL_DECL bool is_pools_own(const asio::any_io_executor& ex) const noexcept;

  /// A context of an unknown kind, and a `thread_pool` on Windows, may complete their timers on a
  /// thread of Asio's own.
  [[nodiscard]] bool completes_timers_here() const noexcept {
    asio::thread_pool* const pool = pool_.load(acquire);
    return pool != nullptr ? pool->get_executor().running_in_this_thread() : io() != nullptr;
  }

  [[nodiscard]] asio::any_io_executor opaque() {
    const std::lock_guard held(mutex_);
    return opaque_;
  }

  asio::execution_context& context_;
  std::atomic<asio::io_context*> io_{nullptr};
  std::atomic<asio::thread_pool*> pool_{nullptr};
  std::atomic<bool> has_plain_{false};
  asio::any_io_executor plain_;
  asio::any_io_executor work_;
  std::optional<work_on<asio::thread_pool::executor_type>> pool_work_;
  std::mutex mutex_;
  asio::any_io_executor opaque_;
  bool closed_ = false;
  arena arena_;
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/bare_context_impl.hpp>
#endif
