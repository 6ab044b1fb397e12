#pragma once

#include <tickwheel/detail/asio/hooks.hpp>
#include <tickwheel/detail/stream/stream_guard.hpp>

#include TICKWHEEL_ASIO_HEADER(associator.hpp)

namespace tickwheel::detail {

/// The handler that the next layer gets. It stands for one that the stream has stored, and ends the
/// operation whether it is called or destroyed.
template <class Handler, class Policy, direction Way>
class stream_completion : public forwards_hooks<stream_completion<Handler, Policy, Way>> {
  static constexpr bool has_own_slot = Policy::rules == stream_rules::cancelling;

 public:
  using allocator_type = asio::associated_allocator_t<Handler>;
  using cancellation_slot_type = std::conditional_t<has_own_slot, inline_signal::slot_type,
                                                    asio::associated_cancellation_slot_t<Handler>>;

  /// The caller holds the lock.
  stream_completion(stream_guard& guard, stored_handler<Handler>& stored) noexcept
      : guard_(guard.share_with_operation().detach()),
        stored_(&stored),
        allocator_(asio::get_associated_allocator(stored.handler)) {}

  stream_completion(stream_completion&& other) noexcept
      : guard_(std::exchange(other.guard_, nullptr)),
        stored_(other.stored_),
        allocator_(other.allocator_) {}
  stream_completion(const stream_completion&) = delete;
  stream_completion& operator=(const stream_completion&) = delete;
  stream_completion& operator=(stream_completion&&) = delete;

  ~stream_completion() {
    if (guard_ != nullptr) [[unlikely]] {
      abandon();
    }
  }

  [[nodiscard]] Handler& wrapped() const noexcept { return stored_->handler; }
  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_; }

  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    if constexpr (has_own_slot) {
      return guard_ != nullptr ? guard_->of(Way).signal.slot() : cancellation_slot_type();
    } else {
      return asio::get_associated_cancellation_slot(wrapped());
    }
  }

  template <class... Results>
  void operator()(error_code ec, Results&&... results) {
    stream_guard& guard = *std::exchange(guard_, nullptr);
    platform::prefetch(stored_, sizeof(*stored_) - 1);
    guard.prefetch();
    stream_guard::upcall running(guard);
    Handler handler = take_handler(guard, ec, bytes_in(results...), running);
    std::move(handler)(ec, std::forward<Results>(results)...);
  }

 private:
  static std::size_t bytes_in(std::size_t transferred) noexcept { return transferred; }
  static std::size_t bytes_in(const auto&... /*results of a connect*/) noexcept { return 0; }

  /// Ends the operation. If a limit is to blame for `ec`, its error takes that one's place.
  Handler take_handler(stream_guard& guard, error_code& ec, std::size_t bytes,
                       stream_guard::upcall& running) {
    const std::lock_guard held(guard.mutex);
    const error why = guard.end(Way, *stored_, ec, bytes, running);
    if (why != error{}) ec = Policy::code_for(why);
    const scope_exit free_block([&] { guard.handlers.destroy(*stored_); });
    return std::move(stored_->handler);
  }

  // Out of line, because each move leaves one of these to destroy.
  BOOST_NOINLINE void abandon() noexcept {
    stream_guard& guard = *guard_;
    stream_guard::upcall none(guard);
    std::unique_lock held(guard.mutex);
    guard.end(Way, *stored_, asio::error::operation_aborted, 0, none);
    // The handler may own the stream, or start an operation as it goes, which takes `none`.
    const boost::intrusive_ptr<stream_guard> keep(&guard);
    handler_block& block = *stored_->block;
    held.unlock();
    std::destroy_at(stored_);
    const std::lock_guard again(guard.mutex);
    guard.handlers.give_back(block);
  }

  stream_guard* guard_;  // Owns a reference.
  stored_handler<Handler>* stored_;

  // A copy, since Asio may ask for it after it has destroyed the handler.
  [[no_unique_address]] allocator_type allocator_;
};

}  // namespace tickwheel::detail

template <template <class, class> class Associator, class Handler, class Policy,
          tickwheel::detail::direction Way, class Candidate>
struct TICKWHEEL_ASIO_NAMESPACE::associator<
    Associator, tickwheel::detail::stream_completion<Handler, Policy, Way>, Candidate>
    : Associator<Handler, Candidate> {
  template <class... Fallback>
  static typename Associator<Handler, Candidate>::type get(
      const tickwheel::detail::stream_completion<Handler, Policy, Way>& outer,
      const Fallback&... fallback) noexcept {
    return Associator<Handler, Candidate>::get(outer.wrapped(), fallback...);
  }
};
