#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_state.hpp)

#include <atomic>
#include <cstdint>
#include <memory>

namespace tickwheel::detail {

/// What is known about whether a coroutine has reset its cancellation state since it was cancelled.
enum class coroutine_reset : std::uint8_t { unknown, not_yet, done };

/// Sees the first reset of a coroutine that was started with its `filter`. Asio destroys a filter
/// along with the cancellation state that holds it.
class reset_watch {
  using shared_answer = std::shared_ptr<std::atomic<coroutine_reset>>;

 public:
  /// Lets through what Asio's default filter does.
  class filter {
   public:
    explicit filter(shared_answer answer) noexcept : answer_(std::move(answer)) {}
    filter(filter&&) noexcept = default;
    filter(const filter&) = delete;
    filter& operator=(const filter&) = delete;
    filter& operator=(filter&&) = delete;

    // After a reset that came before any cancellation, there is no filter to see the next one.
    ~filter() {
      if (answer_) answer_->store(cancelled_ ? coroutine_reset::done : coroutine_reset::unknown);
    }

    asio::cancellation_type operator()(asio::cancellation_type type) noexcept {
      const asio::cancellation_type let_through = asio::enable_terminal_cancellation()(type);
      if (let_through != asio::cancellation_type::none) cancelled_ = true;
      return let_through;
    }

   private:
    shared_answer answer_;
    bool cancelled_ = false;
  };

  /// Starts to watch. The coroutine makes the result its incoming filter.
  [[nodiscard]] filter make_filter() {
    answer_ = std::make_shared<std::atomic<coroutine_reset>>(coroutine_reset::not_yet);
    return filter(answer_);
  }

  [[nodiscard]] coroutine_reset answer() const noexcept {
    return answer_ ? answer_->load() : coroutine_reset::unknown;
  }

 private:
  shared_answer answer_;
};

}  // namespace tickwheel::detail
