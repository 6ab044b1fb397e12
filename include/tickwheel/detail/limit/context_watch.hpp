#pragma once

// An operation on context A whose handler is bound to B may be in B's queue when A is destroyed.
// Whatever it holds of A, such as a strand or outstanding work, has to be released before then.

#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/list.hpp>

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

/// Calls a function when a context shuts down. Watches may come and go on any thread, but none may
/// be destroyed by another thread during that shutdown.
class context_watch : list_node, pinned {
 public:
  using callback = void (*)(void* owner) noexcept;

  /// `on_shutdown` may destroy the watch.
  context_watch(asio::execution_context& context, callback on_shutdown, void* owner)
      : registry_(&asio::use_service<registry>(context)), on_shutdown_(on_shutdown), owner_(owner) {
    const std::lock_guard held(registry_->mutex);
    registry_->watches.push_back(*this);
  }

  ~context_watch() { leave(); }

 private:
  struct registry final : asio::execution_context::service {
    using key_type = registry;
    static inline asio::execution_context::id id;

    explicit registry(asio::execution_context& owner) : service(owner) {}
    registry(const registry&) = delete;
    registry(registry&&) = delete;
    registry& operator=(const registry&) = delete;
    registry& operator=(registry&&) = delete;

    // For the watches that were made after the shutdown.
    ~registry() override { shutdown(); }

    void shutdown() override {
      while (!watches.empty()) {
        auto& first = static_cast<context_watch&>(watches.front<list_node>());
        first.leave();
        first.on_shutdown_(first.owner_);
      }
    }

    std::mutex mutex;
    list watches;
  };

  void leave() noexcept {
    if (registry_ == nullptr) return;
    const std::lock_guard held(std::exchange(registry_, nullptr)->mutex);
    unlink();
  }

  registry* registry_;
  callback on_shutdown_;
  void* owner_;
};

}  // namespace tickwheel::detail
