#pragma once

// An operation on context A whose handler is bound to B may be in B's queue when A is destroyed.
// Whatever it holds of A, such as a strand or outstanding work, has to be released before then.

#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/list.hpp>

#include <memory>
#include <mutex>

namespace tickwheel::detail {

/// Whether the steps that lead to `handler` may be queued elsewhere than on the context of `io`.
template <class Handler, io_executor IoExecutor>
bool may_outlive_context([[maybe_unused]] const Handler& handler,
                         [[maybe_unused]] const IoExecutor& io) noexcept {
  if constexpr (!has_serial_executor<Handler>) {
    return false;
  } else if constexpr (io_executor<asio::associated_executor_t<Handler, IoExecutor>>) {
    const asio::execution_context& theirs = context_of(handler_executor(handler, io));
    return &theirs != &static_cast<const asio::execution_context&>(context_of(io));
  } else {
    return true;
  }
}

/// Calls a function when a context shuts down. It may outlive the context, and may be destroyed on
/// any thread: that waits for a call that is under way.
class context_watch : list_node, pinned {
 public:
  /// It may destroy the watch.
  using callback = void (*)(void* owner) noexcept;

  /// Does what can fail, for a watch that is started later.
  explicit context_watch(asio::execution_context& context)
      : roster_(asio::use_service<registry>(context).shared) {}

  context_watch(asio::execution_context& context, callback on_shutdown, void* owner)
      : context_watch(context) {
    start(on_shutdown, owner);
  }

  ~context_watch() {
    if (on_shutdown_ == nullptr) return;
    const std::lock_guard held(roster_->mutex);
    if (next != nullptr) unlink();
  }

  /// For a watch that has not been started.
  void move_to(asio::execution_context& context) {
    roster_ = asio::use_service<registry>(context).shared;
  }

  /// Returns false if the context has shut down already. The call then comes only as its services
  /// are destroyed.
  bool start(callback on_shutdown, void* owner) noexcept {
    on_shutdown_ = on_shutdown;
    owner_ = owner;
    const std::lock_guard held(roster_->mutex);
    roster_->watches.push_back(*this);
    return !roster_->closed;
  }

  /// Makes the call now, if it is still to come. The context lasts until it returns.
  void call_now() noexcept {
    if (on_shutdown_ == nullptr) return;
    const std::shared_ptr<roster> kept = roster_;
    const std::lock_guard held(kept->mutex);
    if (next == nullptr) return;
    unlink();
    next = nullptr;
    on_shutdown_(owner_);
  }

 private:
  struct roster {
    std::recursive_mutex mutex;  // Held during a call, which may destroy watches.
    list watches;
    bool closed = false;
  };

  struct registry final : asio::execution_context::service {
    using key_type = registry;
    static inline asio::execution_context::id id;

    explicit registry(asio::execution_context& owner) : service(owner) {}
    registry(const registry&) = delete;
    registry(registry&&) = delete;
    registry& operator=(const registry&) = delete;
    registry& operator=(registry&&) = delete;

    // For the watches that were started after the shutdown.
    ~registry() override { shutdown(); }

    void shutdown() override {
      const std::lock_guard held(shared->mutex);
      shared->closed = true;
      while (!shared->watches.empty()) {
        static_cast<context_watch&>(shared->watches.front<list_node>()).call_now();
      }
    }

    std::shared_ptr<roster> shared = std::make_shared<roster>();
  };

  std::shared_ptr<roster> roster_;
  callback on_shutdown_ = nullptr;  // Until it is started.
  void* owner_ = nullptr;
};

}  // namespace tickwheel::detail
