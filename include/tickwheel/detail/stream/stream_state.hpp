#pragma once

#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/asio/post_result.hpp>
#include <tickwheel/detail/stream/stream_guard.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

namespace tickwheel::detail {

/// Ends a guarded operation, whether its handler is called or destroyed.
class stream_completion {
 public:
  stream_completion(boost::intrusive_ptr<stream_guard> guard, stream_guard::direction& way) noexcept
      : guard_(std::move(guard)), way_(&way) {}

  stream_completion(stream_completion&&) noexcept = default;
  stream_completion(const stream_completion&) = delete;
  stream_completion& operator=(const stream_completion&) = delete;
  stream_completion& operator=(stream_completion&&) = delete;

  ~stream_completion() {
    if (!guard_) return;
    guard_->end(*way_, {});
    guard_->rest();
  }

  template <class Handler, class... Results>
  void operator()(Handler&& handler, error_code ec, Results&&... results) && {
    const auto guard = std::move(guard_);
    const scope_exit afterwards([&guard] { guard->rest(); });
    std::forward<Handler>(handler)(guard->end(*way_, ec), std::forward<Results>(results)...);
  }

 private:
  boost::intrusive_ptr<stream_guard> guard_;
  stream_guard::direction* way_;
};

template <class Stream>
void close_lowest_layer(Stream& stream) noexcept {
  if constexpr (requires { stream.next_layer(); }) {
    close_lowest_layer(stream.next_layer());
  } else if constexpr (requires(error_code ec) { stream.close(ec); }) {
    error_code ignored;
    stream.close(ignored);
  } else if constexpr (requires { stream.close(); }) {
    stream.close();
  }
}

template <class NextLayer>
struct layer_holder {
  template <class... Args>
  explicit layer_holder(std::in_place_t /*tag*/, Args&&... args)
      : next(std::forward<Args>(args)...) {}

  NextLayer next;
};

/// The next layer and its limits. Pending operations keep it alive.
template <class NextLayer>
class stream_state final : public layer_holder<NextLayer>, public stream_guard {
  using layer = layer_holder<NextLayer>;

 public:
  template <class... Args>
  explicit stream_state(std::in_place_t tag, Args&&... args)
      : layer(tag, std::forward<Args>(args)...), stream_guard(transport().get_executor()) {}

  [[nodiscard]] std::remove_reference_t<NextLayer>& transport() noexcept { return layer::next; }

  /// Calls `initiate(handler)` under the limits, or fails with blank `Results`.
  template <class... Results, class Handler, class Initiate>
  void run(direction& way, operation what, Handler&& handler, Initiate initiate) {
    const boost::intrusive_ptr<stream_guard> self(this);
    std::unique_lock held(mutex);
    if (const error_code refusal = begin(way, what, handler)) {
      held.unlock();
      post_result(executor(), std::forward<Handler>(handler), std::tuple(refusal, Results()...));
      return;
    }
    initiate(asio::bind_cancellation_slot(
        way.signal.slot(),
        intercept(std::forward<Handler>(handler), stream_completion(self, way))));
  }

 private:
  ~stream_state() = default;

  void destroy() noexcept override { delete this; }
  void close_transport() noexcept override { close_lowest_layer(transport()); }
};

}  // namespace tickwheel::detail
