#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/scheduler/task_call.hpp>

#include TICKWHEEL_ASIO_HEADER(awaitable.hpp)
#include TICKWHEEL_ASIO_HEADER(error.hpp)

#include <exception>
#include <future>
#include <type_traits>
#include <utility>

namespace tickwheel::detail {

/// Passes the result of a function's first run to a future, or `operation_aborted` if it has none.
template <task_function F>
class promising {
 public:
  using result = task_result<F>;

  explicit promising(F function) : function_(std::move(function)) {}

  promising(promising&& other) noexcept(std::is_nothrow_move_constructible_v<F>)
      : function_(std::move(other.function_)),
        promise_(std::move(other.promise_)),
        owed_(std::exchange(other.owed_, false)) {}

  promising(const promising&) = delete;
  promising& operator=(const promising&) = delete;
  promising& operator=(promising&&) = delete;

  ~promising() {
    if (!owed_) return;
    try {
      throw system_error(asio::error::operation_aborted);
    } catch (...) {
      promise_.set_exception(std::current_exception());
    }
  }

  [[nodiscard]] std::future<result> get_future() { return promise_.get_future(); }

  void operator()(task_handle& self)
    requires(!coroutine_task<F>)
  {
    if (!std::exchange(owed_, false)) return static_cast<void>(call_task(function_, self));
    try {
      if constexpr (std::is_void_v<result>) {
        call_task(function_, self);
        promise_.set_value();
      } else {
        promise_.set_value(call_task(function_, self));
      }
    } catch (...) {
      promise_.set_exception(std::current_exception());
    }
  }

#if defined(TICKWHEEL_HAS_CO_AWAIT)
  /// The result stays owed while the coroutine is suspended, since it may be destroyed there.
  asio::awaitable<void> operator()(task_handle& self)
    requires coroutine_task<F>
  {
    try {
      if (!owed_) {
        co_await call_task(function_, self);
      } else if constexpr (std::is_void_v<result>) {
        co_await call_task(function_, self);
        promise_.set_value();
      } else {
        promise_.set_value(co_await call_task(function_, self));
      }
    } catch (...) {
      if (!owed_) throw;
      promise_.set_exception(std::current_exception());
    }
    owed_ = false;
  }
#endif

 private:
  F function_;
  std::promise<result> promise_;
  bool owed_ = true;
};

}  // namespace tickwheel::detail
