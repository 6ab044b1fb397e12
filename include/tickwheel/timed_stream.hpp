#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/stream/stream_state.hpp>
#include <tickwheel/min_rate.hpp>

#include TICKWHEEL_ASIO_HEADER(buffer.hpp)
#include TICKWHEEL_ASIO_HEADER(connect.hpp)

#if !defined(TICKWHEEL_STANDALONE_ASIO)
#include <boost/beast/websocket/teardown.hpp>
#endif

#include <cstddef>
#include <ranges>

namespace tickwheel {

/// A stream with an overall deadline, and idle limits and minimum rates for reading and writing.
///
/// A limit cancels the operation that it applies to, which then fails with `error::timeout`,
/// `error::idle` or `error::too_slow`. A bare socket is still usable then; TLS and WebSocket
/// streams, above or below this one, can only be closed. A next layer without per-operation
/// cancellation is closed at once. Synchronous calls have no limits.
///
/// The following holds for every asynchronous member.
/// Errors: also `error::too_many_timers`, and `already_started` for a second read or second write.
/// Executor: the handler's, else the stream's.
/// Cancellation: whatever the next layer supports.
/// Lifetime: the stream may be moved or destroyed with operations pending; destruction cancels.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <class NextLayer>
class timed_stream {
  using error_code = detail::error_code;
  using state = detail::stream_state<NextLayer, detail::cancelling_stream>;
  using direction = detail::direction;
  using operation = detail::stream_operation;
  using default_token = detail::asio::default_completion_token_t<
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
  /// The stream that it wraps.
  using next_layer_type = std::remove_reference_t<NextLayer>;

  /// What the next layer's `lowest_layer()` returns, or the next layer if it has no such member.
  using lowest_layer_type =
      std::remove_reference_t<decltype(lowest_of(std::declval<next_layer_type&>()))>;

  /// The next layer's.
  using executor_type = typename next_layer_type::executor_type;

  /// The same stream on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    /// That stream.
    using other =
        timed_stream<typename next_layer_type::template rebind_executor<OtherExecutor>::other>;
  };

  /// Makes the next layer from `arg`. There are no limits at first.
  template <class Arg>
    requires(!std::same_as<std::remove_cvref_t<Arg>, timed_stream> &&
             std::constructible_from<NextLayer, Arg>)
  explicit timed_stream(Arg&& arg, detail::call_site where = detail::call_site::current())
      : state_(new state(std::in_place, std::forward<Arg>(arg)), false) {
    state_->made_at = where;
  }

  /// As above, from any other number of arguments.
  template <class... Args>
    requires(sizeof...(Args) != 1 &&
             !(std::same_as<std::remove_cvref_t<Args>, timed_stream> || ...) &&
             std::constructible_from<NextLayer, Args...>)
  explicit timed_stream(Args&&... args)
      : state_(new state(std::in_place, std::forward<Args>(args)...), false) {}

  /// Limits and pending operations move along. `other` may then only be destroyed or assigned to.
  timed_stream(timed_stream&& other) noexcept = default;

  /// Takes the next layer and the limits of `other`, which has no operation pending.
  template <class OtherLayer>
    requires(std::constructible_from<NextLayer, OtherLayer> && !std::is_reference_v<OtherLayer> &&
             !std::constructible_from<NextLayer, timed_stream<OtherLayer>>)
  explicit timed_stream(timed_stream<OtherLayer>&& other)
      : timed_stream(std::move(other.next_layer())) {
    state_->copy_settings(*other.state_);
  }

  /// Ends this stream as the destructor does, and takes that of `other`.
  timed_stream& operator=(timed_stream&& other) noexcept {
    timed_stream old(std::move(other));
    state_.swap(old.state_);
    return *this;
  }

  timed_stream(const timed_stream&) = delete;             ///< Move-only.
  timed_stream& operator=(const timed_stream&) = delete;  ///< Move-only.

  /// Cancels the pending operations. Closes the next layer, unless that is a reference.
  ~timed_stream() {
    if (state_) state_->shut_down(!std::is_reference_v<NextLayer>);
  }

  /// The next layer's executor.
  [[nodiscard]] executor_type get_executor() const noexcept {
    return state_->transport().get_executor();
  }

  /// A layer below. Operations on it have no limits. If you assign another socket to it, the stream
  /// and its limits follow that one's executor, from the next operation on.
  /// @{
  [[nodiscard]] next_layer_type& next_layer() noexcept { return state_->transport(); }
  [[nodiscard]] const next_layer_type& next_layer() const noexcept { return state_->transport(); }
  [[nodiscard]] lowest_layer_type& lowest_layer() noexcept { return lowest_of(next_layer()); }

  [[nodiscard]] const lowest_layer_type& lowest_layer() const noexcept {
    return lowest_of(state_->transport());
  }
  /// @}

  /// How long one read may wait for its first byte. Zero: no limit. A pending read starts afresh.
  ///
  /// Throws `std::invalid_argument` if negative.
  void set_read_idle(clamped_duration limit) { state_->set_idle(direction::read, limit); }

  /// How long one write may wait while the peer takes nothing. Otherwise as `set_read_idle`.
  void set_write_idle(clamped_duration limit) { state_->set_idle(direction::write, limit); }

  /// How long a read or write may wait while the peer sends nothing and takes nothing. Otherwise as
  /// above.
  void set_idle(clamped_duration limit) { state_->set_shared_idle(limit); }

  /// Sets the slowest rate at which the peer may send, counting afresh from now.
  ///
  /// Only time in which a read waits for the peer counts. Once the peer has used up its time, the
  /// pending read and later ones fail with `error::too_slow`, until a rate is set again.
  ///
  /// Throws `std::invalid_argument` if a field is out of range.
  void set_min_read_rate(const min_rate& rate) { state_->set_min_rate(direction::read, rate); }

  /// As `set_min_read_rate`, for how fast the peer takes what is written. On Linux, bytes that are
  /// still in our own send queue do not count as taken. A peer keeps the time that it has earned
  /// for earlier bytes which it may still be reading.
  void set_min_write_rate(const min_rate& rate) { state_->set_min_rate(direction::write, rate); }

  /// Touches `watch` as the peer makes progress, in place of any earlier watch.
  ///
  /// Bytes from the peer count as a read. Ours count as a write while the peer is taking them, and
  /// also as a read if it had to make room for them first. So a long download keeps a connection
  /// alive, and a ping that only the peer's kernel has seen does not.
  ///
  /// Lifetime: the stream and the watch may each be moved or destroyed first.
  void touch_on_progress(idle_watch& watch) { state_->touch_on_progress(watch); }

  /// Sets the deadline of pending and later operations. Past it, they fail without starting.
  void expires_at(clamped_time_point when) { state_->set_deadline(when); }

  /// As `expires_at`, for `delay` from now.
  void expires_after(clamped_duration delay) { expires_at(detail::later_by(state_->now(), delay)); }

  /// Clears the deadline. Idle limits and minimum rates stay.
  void expires_never() { expires_at(detail::never); }

  /// Closes the lowest layer, which aborts pending operations.
  void close() noexcept { state_->close(); }

  /// Cancels the pending operations, as a terminal emit on each one's slot would. The stream stays
  /// open, and keeps its limits.
  void cancel() noexcept { state_->cancel_all(); }

  /// The next layer's `read_some`, with no limit.
  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t read_some(const Buffers& buffers, ErrorCode&... ec) {
    return next_layer().read_some(buffers, ec...);
  }

  /// The next layer's `write_some`, with no limit.
  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t write_some(const Buffers& buffers, ErrorCode&... ec) {
    return next_layer().write_some(buffers, ec...);
  }

  /// Reads under the limits.
  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            detail::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires detail::asio::is_mutable_buffer_sequence<Buffers>::value
  auto async_read_some(const Buffers& buffers, Token&& token = Token()) {
    return state_->template async_transfer<direction::read, Token>(buffers, token);
  }

  /// Writes under the limits.
  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            detail::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires detail::asio::is_const_buffer_sequence<Buffers>::value
  auto async_write_some(const Buffers& buffers, Token&& token = Token()) {
    return state_->template async_transfer<direction::write, Token>(buffers, token);
  }

  /// Connects under the overall deadline.
  /// Handler signature: `void(error_code)`.
  template <class Endpoint,
            detail::asio::completion_token_for<void(error_code)> Token = default_token>
    requires(!std::ranges::range<Endpoint>)
  auto async_connect(const Endpoint& peer, Token&& token = Token()) {
    return state_->template async_run<direction::write, Token>(
        operation::connect, token,
        [peer](auto& next, auto done) { next.async_connect(peer, std::move(done)); });
  }

  /// Tries each peer in turn, all under the overall deadline.
  /// Handler signature: `void(error_code, endpoint)`.
  template <std::ranges::range Endpoints, class Token = default_token>
  auto async_connect(const Endpoints& peers, Token&& token = Token()) {
    return state_->template async_run<direction::write, Token>(
        operation::connect, token,
        [peers](auto& next, auto done) {
          detail::asio::async_connect(next, peers, detail::any_peer(), std::move(done));
        },
        typename next_layer_type::endpoint_type());
  }

#if !defined(TICKWHEEL_STANDALONE_ASIO)
  /// For Beast's WebSocket.
  friend void teardown(boost::beast::role_type role, timed_stream& stream, error_code& ec) {
    using boost::beast::websocket::teardown;
    teardown(role, stream.next_layer(), ec);
  }

  /// For Beast's WebSocket. Counts as one read; a limit that ends it closes the stream.
  template <class Handler>
  friend void async_teardown(boost::beast::role_type role, timed_stream& stream,
                             Handler&& handler) {
    stream.start_teardown(std::forward<Handler>(handler), [role](auto& next, auto done) {
      using boost::beast::websocket::async_teardown;
      async_teardown(role, next, std::move(done));
    });
  }
#endif

 private:
  template <class>
  friend class timed_stream;

  template <class Handler, class Start>
  void start_teardown(Handler&& handler, Start start) {
    state_->template async_run<direction::read, Handler>(operation::teardown, handler, start);
  }

  boost::intrusive_ptr<state> state_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
