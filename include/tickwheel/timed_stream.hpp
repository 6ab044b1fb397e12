#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/stream/stream_state.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/connect.hpp>
#include <boost/beast/websocket/teardown.hpp>

#include <cstddef>
#include <ranges>

namespace tickwheel {

/// A stream with idle limits for reading and writing, and an overall deadline.
///
/// A limit cancels the operation that it applies to, which then fails with `error::idle` or
/// `error::timeout`; the stream stays open. A next layer without per-operation cancellation is
/// closed instead. Synchronous calls have no limits.
///
/// Every asynchronous member:
/// Errors: also `error::too_many_timers`, and `already_started` for a second read or second write.
/// Executor: the handler's, else the stream's.
/// Cancellation: whatever the next layer supports.
/// Lifetime: the stream may be moved or destroyed with operations pending; destruction cancels.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <class NextLayer>
class timed_stream {
  using error_code = boost::system::error_code;
  using state = detail::stream_state<NextLayer>;
  using operation = detail::stream_guard::operation;
  using default_token = boost::asio::default_completion_token_t<
      typename std::remove_reference_t<NextLayer>::executor_type>;

  template <class Layer>
  static auto& lowest_of(Layer& layer) noexcept {
    if constexpr (requires { layer.lowest_layer(); }) {
      return layer.lowest_layer();
    } else {
      return layer;
    }
  }

 public:
  using next_layer_type = std::remove_reference_t<NextLayer>;
  using lowest_layer_type =
      std::remove_reference_t<decltype(lowest_of(std::declval<next_layer_type&>()))>;
  using executor_type = typename next_layer_type::executor_type;

  /// Makes the next layer from `args`. There are no limits at first.
  template <class... Args>
    requires(!(std::same_as<std::remove_cvref_t<Args>, timed_stream> || ...) &&
             std::constructible_from<NextLayer, Args...>)
  explicit timed_stream(Args&&... args)
      : state_(new state(std::in_place, std::forward<Args>(args)...), false) {}

  /// `other` may then only be destroyed or assigned to.
  timed_stream(timed_stream&& other) noexcept = default;

  timed_stream& operator=(timed_stream&& other) noexcept {
    timed_stream old(std::move(other));
    state_.swap(old.state_);
    return *this;
  }

  timed_stream(const timed_stream&) = delete;
  timed_stream& operator=(const timed_stream&) = delete;

  /// Closes the next layer, unless that is a reference.
  ~timed_stream() {
    if (state_) state_->shut_down(!std::is_reference_v<NextLayer>);
  }

  [[nodiscard]] executor_type get_executor() const noexcept {
    return state_->transport().get_executor();
  }
  [[nodiscard]] next_layer_type& next_layer() noexcept { return state_->transport(); }
  [[nodiscard]] const next_layer_type& next_layer() const noexcept { return state_->transport(); }
  [[nodiscard]] lowest_layer_type& lowest_layer() noexcept { return lowest_of(next_layer()); }

  [[nodiscard]] const lowest_layer_type& lowest_layer() const noexcept {
    return lowest_of(state_->transport());
  }

  /// How long one read may wait for its first byte. Zero: no limit. A pending read starts afresh.
  ///
  /// Throws `std::invalid_argument` if negative.
  void set_read_idle(clamped_duration limit) {
    detail::require_limit("the read-idle limit", limit);
    state_->set_idle_limit(state_->reading, limit);
  }

  /// How long one write may wait for room. Otherwise as `set_read_idle`.
  void set_write_idle(clamped_duration limit) {
    detail::require_limit("the write-idle limit", limit);
    state_->set_idle_limit(state_->writing, limit);
  }

  /// Sets the deadline of pending and later operations. Past it, they fail without starting.
  void expires_at(clamped_time_point when) { state_->set_deadline(when); }
  void expires_after(clamped_duration delay) { expires_at(detail::later_by(state_->now(), delay)); }
  void expires_never() { expires_at(detail::never); }

  /// Closes the lowest layer, which aborts pending operations.
  void close() noexcept {
    const std::lock_guard held(state_->mutex);
    detail::close_lowest_layer(next_layer());
  }

  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t read_some(const Buffers& buffers, ErrorCode&... ec) {
    return next_layer().read_some(buffers, ec...);
  }

  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t write_some(const Buffers& buffers, ErrorCode&... ec) {
    return next_layer().write_some(buffers, ec...);
  }

  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            boost::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires boost::asio::is_mutable_buffer_sequence<Buffers>::value
  auto async_read_some(const Buffers& buffers, Token&& token = Token()) {
    return transfer<Token>(state_->reading, buffers, token,
                           [](auto& next, auto& into, auto&& done) {
                             next.async_read_some(into, std::forward<decltype(done)>(done));
                           });
  }

  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            boost::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires boost::asio::is_const_buffer_sequence<Buffers>::value
  auto async_write_some(const Buffers& buffers, Token&& token = Token()) {
    return transfer<Token>(state_->writing, buffers, token,
                           [](auto& next, auto& from, auto&& done) {
                             next.async_write_some(from, std::forward<decltype(done)>(done));
                           });
  }

  /// Connects under the overall deadline. Handler signature: `void(error_code)`.
  template <class Endpoint,
            boost::asio::completion_token_for<void(error_code)> Token = default_token>
    requires(!std::ranges::range<Endpoint>)
  auto async_connect(const Endpoint& peer, Token&& token = Token()) {
    return guarded<Token>(
        state_->writing, operation::connect, token,
        [peer](auto& next, auto done) { next.async_connect(peer, std::move(done)); });
  }

  /// Tries each peer in turn, all under the overall deadline.
  /// Handler signature: `void(error_code, endpoint)`.
  template <std::ranges::range Endpoints, class Token = default_token>
  auto async_connect(const Endpoints& peers, Token&& token = Token()) {
    return guarded<Token, typename next_layer_type::endpoint_type>(
        state_->writing, operation::connect, token, [peers](auto& next, auto done) {
          boost::asio::async_connect(next, peers, std::move(done));
        });
  }

  /// For Beast's WebSocket.
  friend void teardown(boost::beast::role_type role, timed_stream& stream, error_code& ec) {
    using boost::beast::websocket::teardown;
    teardown(role, stream.next_layer(), ec);
  }

  /// For Beast's WebSocket. Counts as one read; a limit that ends it closes the stream.
  template <class Handler>
  friend void async_teardown(boost::beast::role_type role, timed_stream& stream,
                             Handler&& handler) {
    stream.start_teardown(role, std::forward<Handler>(handler));
  }

 private:
  template <class Handler>
  void start_teardown(boost::beast::role_type role, Handler&& handler) {
    guarded<Handler>(state_->reading, operation::teardown, handler, [role](auto& next, auto done) {
      using boost::beast::websocket::async_teardown;
      async_teardown(role, next, std::move(done));
    });
  }

  template <class Token, class... Results, class Start>
  auto guarded(detail::stream_guard::direction& way, operation what, Token& token, Start start) {
    const auto begin = [self = state_.get(), &way, what, start]<class Handler>(Handler&& handler) {
      self->template run<Results...>(way, what, std::forward<Handler>(handler),
                                     [&](auto done) { start(self->transport(), std::move(done)); });
    };
    return boost::asio::async_initiate<Token, void(error_code, Results...)>(
        detail::initiate_on(state_->executor(), begin), token);
  }

  template <class Token, class Buffers, class Start>
  auto transfer(detail::stream_guard::direction& way, const Buffers& buffers, Token& token,
                Start start) {
    const auto begin = [self = state_.get(), &way, start]<class Handler>(Handler&& handler,
                                                                         const Buffers& data) {
      // TLS uses an empty read as a way to post, even beside a real one.
      if (boost::asio::buffer_size(data) == 0) {
        start(self->transport(), data, std::forward<Handler>(handler));
        return;
      }
      self->template run<std::size_t>(
          way, operation::transfer, std::forward<Handler>(handler),
          [&](auto done) { start(self->transport(), data, std::move(done)); });
    };
    return boost::asio::async_initiate<Token, void(error_code, std::size_t)>(
        detail::initiate_on(state_->executor(), begin), token, buffers);
  }

  boost::intrusive_ptr<state> state_;
};

}  // namespace tickwheel
