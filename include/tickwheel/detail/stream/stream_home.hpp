#pragma once

// The state of a stream can outlive the stream and its context, while a handler or a limit's visit
// is queued on another context. It then still needs the engine, and must no longer own a socket.

#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <memory>
#include <mutex>

namespace tickwheel::detail {

/// The state of a stream that has been destroyed.
class leftover : public list_node {
 public:
  /// Destroys whatever belongs to the context.
  virtual void drop_layer() noexcept = 0;

 protected:
  leftover() = default;
  ~leftover() = default;
};

/// What the streams of one context share. Each owns it. Thread-safe.
class stream_home : pinned {
 public:
  explicit stream_home(engine& core) noexcept : core_(core.share(core.lock())) {}

  [[nodiscard]] static std::shared_ptr<stream_home> of(const asio::any_io_executor& ex);

  [[nodiscard]] engine& core() const noexcept { return *core_; }

  /// Sees to it that `state` drops its layer before the context goes.
  void keep(leftover& state) noexcept {
    const std::lock_guard held(mutex_);
    if (closed_) return state.drop_layer();
    leftovers_.push_back(state);
  }

  /// For one that was kept, and is about to be deleted.
  void let_go(leftover& state) noexcept {
    const std::lock_guard held(mutex_);
    if (state.next == nullptr) return;
    state.unlink();
    state.next = nullptr;
    state.drop_layer();
  }

  void shut_down() noexcept {
    const std::lock_guard held(mutex_);
    closed_ = true;
    while (!leftovers_.empty()) let_go(leftovers_.front<leftover>());
  }

 private:
  engine::reference core_;
  std::recursive_mutex mutex_;  // A layer may itself be a stream.
  list leftovers_;
  bool closed_ = false;
};

class stream_service final : public asio::execution_context::service {
 public:
  using key_type = stream_service;
  static inline asio::execution_context::id id;

  explicit stream_service(asio::execution_context& context)
      : service(context),
        home_(std::make_shared<stream_home>(
            service_access::of(asio::use_service<wheel_timer_service>(context)).core())) {}

  // A service that is made while its context shuts down is never told to.
  ~stream_service() override { home_->shut_down(); }

  [[nodiscard]] const std::shared_ptr<stream_home>& home() const noexcept { return home_; }

 private:
  void shutdown() override { home_->shut_down(); }

  std::shared_ptr<stream_home> home_;
};

inline std::shared_ptr<stream_home> stream_home::of(const asio::any_io_executor& ex) {
  driver_of(ex);  // It rejects an empty executor.
  return asio::use_service<stream_service>(context_of(ex)).home();
}

}  // namespace tickwheel::detail
