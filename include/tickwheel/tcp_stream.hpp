#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#if defined(TICKWHEEL_STANDALONE_ASIO)
#error "tickwheel::tcp_stream needs Boost.Beast; with TICKWHEEL_STANDALONE_ASIO, use timed_stream"
#else

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/stream/stream_state.hpp>
#include <tickwheel/min_rate.hpp>

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/beast/core/rate_policy.hpp>
#include <boost/beast/websocket/teardown.hpp>

#include <concepts>
#include <cstddef>
#include <ranges>

namespace tickwheel {
namespace detail {

struct closing_stream {
  static constexpr stream_rules rules = stream_rules::closing;

  static error_code code_for(error why) noexcept {
    if (why == error::timeout || why == error::idle) return boost::beast::error::timeout;
    return why;
  }
};

template <class Condition, class Iterator>
concept connect_condition = requires(Condition& condition, const error_code& ec, Iterator next) {
  { condition(ec, *next) } -> std::convertible_to<bool>;
} || requires(Condition& condition, const error_code& ec, Iterator next) {
  { condition(ec, next) } -> std::same_as<Iterator>;
};

}  // namespace detail

/// `boost::beast::basic_stream` on the timing wheel, member for member, with idle limits and
/// minimum data rates besides.
///
/// Any limit that passes closes the socket. Its operation fails with `beast::error::timeout`, or
/// for a minimum rate with `error::too_slow`. Synchronous calls have no limits.
///
/// The following holds for every asynchronous member.
/// Errors: also `error::too_many_timers`.
/// Executor: the handler's, else the stream's.
/// Cancellation: whatever the socket supports.
/// Lifetime: the stream may be moved or destroyed with operations pending; destruction closes it.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <class Protocol, detail::io_executor Executor = boost::asio::any_io_executor,
          class RatePolicy = boost::beast::unlimited_rate_policy>
class basic_stream {
  static_assert(std::same_as<RatePolicy, boost::beast::unlimited_rate_policy>,
                "tickwheel::basic_stream has no rate policies. Keep boost::beast::basic_stream for "
                "this stream, and link tickwheel::replace_steady_timer to put it on the wheel");

  using error_code = boost::system::error_code;
  using direction = detail::direction;
  using default_token = boost::asio::default_completion_token_t<Executor>;

 public:
  using socket_type = boost::asio::basic_stream_socket<Protocol, Executor>;  ///< What it owns.
  using lowest_layer_type = socket_type;              ///< For `asio::ssl::stream`.
  using executor_type = Executor;                     ///< The socket's.
  using protocol_type = Protocol;                     ///< The socket's.
  using endpoint_type = typename Protocol::endpoint;  ///< The socket's.

  /// The same stream on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_stream<Protocol, OtherExecutor, RatePolicy>;  ///< That stream.
  };

  /// Makes the socket from an executor, a context or a socket. There are no limits at first.
  template <class Arg>
    requires(!std::derived_from<std::remove_cvref_t<Arg>, basic_stream> &&
             std::constructible_from<socket_type, Arg>)
  explicit basic_stream(Arg&& arg, detail::call_site where = detail::call_site::current())
      : state_(new state(std::in_place, std::forward<Arg>(arg)), false) {
    state_->made_at = where;
  }

  /// As above, from several arguments.
  template <class First, class... Rest>
    requires(sizeof...(Rest) != 0 && std::constructible_from<socket_type, First, Rest...>)
  explicit basic_stream(First&& first, Rest&&... rest)
      : state_(new state(std::in_place, std::forward<First>(first), std::forward<Rest>(rest)...),
               false) {}

  /// As above, for code that passes Beast's unlimited policy.
  template <class... Args>
    requires std::constructible_from<socket_type, Args...>
  basic_stream(const RatePolicy& /*unlimited*/, Args&&... args)
      : basic_stream(std::forward<Args>(args)...) {}

  /// Limits and pending operations move along. `other` is left as if newly made on its executor.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): as Beast's, it allocates.
  basic_stream(basic_stream&& other) : basic_stream(other.get_executor()) {
    state_.swap(other.state_);
  }

  /// Takes the socket and the limits of `other`, which has no operation pending.
  template <std::convertible_to<Executor> OtherExecutor>
  explicit basic_stream(basic_stream<Protocol, OtherExecutor, RatePolicy>&& other)
      : basic_stream(std::move(other.socket())) {
    state_->copy_settings(*other.state_);
  }

  basic_stream(const basic_stream&) = delete;             ///< Only move-constructible.
  basic_stream& operator=(const basic_stream&) = delete;  ///< Only move-constructible.
  basic_stream& operator=(basic_stream&&) = delete;       ///< Only move-constructible.

  /// Closes the socket.
  ~basic_stream() { state_->shut_down(true); }

  /// The socket's executor.
  [[nodiscard]] executor_type get_executor() const noexcept {
    return state_->transport().get_executor();
  }

  /// The socket. Operations on it have no limits. If you assign another socket to it, the stream
  /// and its limits follow that one's executor, from the next operation on.
  /// @{
  [[nodiscard]] socket_type& socket() noexcept { return state_->transport(); }
  [[nodiscard]] const socket_type& socket() const noexcept { return state_->transport(); }
  [[nodiscard]] socket_type& lowest_layer() noexcept { return socket(); }
  [[nodiscard]] const socket_type& lowest_layer() const noexcept { return socket(); }
  /// @}

  /// Cancels the pending operations, and gives up the socket.
  socket_type release_socket() {
    const std::lock_guard held(state_->mutex);
    cancel();
    return std::move(socket());
  }

  /// The rate policy, which is always unlimited.
  /// @{
  [[nodiscard]] RatePolicy& rate_policy() noexcept { return policy_; }
  [[nodiscard]] const RatePolicy& rate_policy() const noexcept { return policy_; }
  /// @}

  /// Sets the deadline of each direction that has no operation pending. A pending
  /// connect counts as both directions. Past it, operations fail without starting.
  void expires_at(clamped_time_point when) { state_->set_deadline(when); }

  /// As `expires_at`, for `delay` from now.
  void expires_after(clamped_duration delay) { expires_at(detail::later_by(state_->now(), delay)); }

  /// As `expires_at`, for a time that never comes. Idle limits and minimum rates stay.
  void expires_never() { expires_at(detail::never); }

  /// Sets an idle limit, as the member of `timed_stream` with the same name does.
  /// @{
  void set_read_idle(clamped_duration limit) { state_->set_idle(direction::read, limit); }
  void set_write_idle(clamped_duration limit) { state_->set_idle(direction::write, limit); }
  void set_idle(clamped_duration limit) { state_->set_shared_idle(limit); }
  /// @}

  /// Sets a minimum data rate, as the member of `timed_stream` with the same name does.
  /// @{
  void set_min_read_rate(const min_rate& rate) { state_->set_min_rate(direction::read, rate); }
  void set_min_write_rate(const min_rate& rate) { state_->set_min_rate(direction::write, rate); }
  /// @}

  /// Touches `watch` as the peer makes progress, as the member of `timed_stream` does.
  void touch_on_progress(idle_watch& watch) { state_->touch_on_progress(watch); }

  /// Aborts the pending operations.
  void cancel() {
    const std::lock_guard held(state_->mutex);
    error_code ignored;
    socket().cancel(ignored);
  }

  /// Closes the socket, which aborts the pending operations.
  void close() noexcept { state_->close(); }

  /// Connects synchronously, with no limit. Throws on failure, unless given an `error_code`.
  template <std::same_as<error_code>... ErrorCode>
  void connect(const endpoint_type& peer, ErrorCode&... ec) {
    socket().connect(peer, ec...);
  }

  /// `asio::connect` on the socket, with no limit.
  template <class Peers, class... Rest>
    requires(!std::convertible_to<Peers, endpoint_type>)
  auto connect(Peers&& peers, Rest&&... rest) {
    return boost::asio::connect(socket(), std::forward<Peers>(peers), std::forward<Rest>(rest)...);
  }

  /// The socket's `read_some`, with no limit.
  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t read_some(const Buffers& buffers, ErrorCode&... ec) {
    return socket().read_some(buffers, ec...);
  }

  /// The socket's `write_some`, with no limit.
  template <class Buffers, std::same_as<error_code>... ErrorCode>
  std::size_t write_some(const Buffers& buffers, ErrorCode&... ec) {
    return socket().write_some(buffers, ec...);
  }

  /// Reads under the limits.
  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            boost::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires boost::asio::is_mutable_buffer_sequence<Buffers>::value
  auto async_read_some(const Buffers& buffers, Token&& token = Token()) {
    return state_->template async_transfer<direction::read, Token>(buffers, token);
  }

  /// Writes under the limits.
  /// Handler signature: `void(error_code, std::size_t)`.
  template <class Buffers,
            boost::asio::completion_token_for<void(error_code, std::size_t)> Token = default_token>
    requires boost::asio::is_const_buffer_sequence<Buffers>::value
  auto async_write_some(const Buffers& buffers, Token&& token = Token()) {
    return state_->template async_transfer<direction::write, Token>(buffers, token);
  }

  /// Connects under the deadline.
  /// Handler signature: `void(error_code)`.
  template <boost::asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_connect(const endpoint_type& peer, Token&& token = Token()) {
    return state_->template async_run<direction::write, Token>(
        detail::stream_operation::connect, token,
        [peer](socket_type& own, auto done) { own.async_connect(peer, std::move(done)); });
  }

  /// Tries each peer in turn, all under the deadline.
  /// Handler signature: `void(error_code, endpoint_type)`.
  template <std::ranges::range Peers, class Token = default_token>
  auto async_connect(const Peers& peers, Token&& token = Token()) {
    if constexpr (is_condition<Token, std::ranges::iterator_t<const Peers> >()) {
      return async_connect(peers, std::forward<Token>(token), default_token());
    } else {
      return connect_to<Token>(token, endpoint_type(), peers, detail::any_peer());
    }
  }

  /// As above, for the peers that `condition` accepts.
  template <std::ranges::range Peers, std::copy_constructible Condition, class Token>
  auto async_connect(const Peers& peers, Condition condition, Token&& token) {
    return connect_to<Token>(token, endpoint_type(), peers, condition);
  }

  /// Tries each peer from `first` to `last` in turn, all under the deadline.
  /// Handler signature: `void(error_code, Iterator)`.
  template <std::input_iterator Iterator, class Token = default_token>
  auto async_connect(Iterator first, Iterator last, Token&& token = Token()) {
    if constexpr (is_condition<Token, Iterator>()) {
      return async_connect(first, last, std::forward<Token>(token), default_token());
    } else {
      return connect_to<Token>(token, last, first, last, detail::any_peer());
    }
  }

  /// As above, for the peers that `condition` accepts.
  template <std::input_iterator Iterator, std::copy_constructible Condition, class Token>
  auto async_connect(Iterator first, Iterator last, Condition condition, Token&& token) {
    return connect_to<Token>(token, last, first, last, condition);
  }

  /// For Beast's `close_socket`.
  friend void beast_close_socket(basic_stream& stream) { stream.close(); }

  /// For Beast's WebSocket.
  friend void teardown(boost::beast::role_type role, basic_stream& stream, error_code& ec) {
    using boost::beast::websocket::teardown;
    teardown(role, stream.socket(), ec);
  }

  /// For Beast's WebSocket, whose own limit applies.
  template <class Handler>
  friend void async_teardown(boost::beast::role_type role, basic_stream& stream,
                             Handler&& handler) {
    using boost::beast::websocket::async_teardown;
    async_teardown(role, stream.socket(), std::forward<Handler>(handler));
  }

 private:
  using state = detail::stream_state<socket_type, detail::closing_stream>;

  template <class, detail::io_executor, class>
  friend class basic_stream;

  // Only with a default token can the last argument be a condition. Otherwise it is not tried as
  // one, which would compile the body of a generic handler with the wrong arguments.
  template <class Last, class Iterator>
  static constexpr bool is_condition() noexcept {
    if constexpr (std::is_void_v<default_token>) {
      return false;
    } else {
      return detail::connect_condition<std::decay_t<Last>, Iterator>;
    }
  }

  template <class Token, class Result, class... Args>
  auto connect_to(Token& token, const Result& none, const Args&... args) {
    const auto start = [args...](socket_type& own, auto done) {
      boost::asio::async_connect(own, args..., std::move(done));
    };
    return state_->template async_run<direction::write, Token>(detail::stream_operation::connect,
                                                               token, start, none);
  }

  boost::intrusive_ptr<state> state_;
  [[no_unique_address]] RatePolicy policy_;
};

/// `boost::beast::tcp_stream` on the timing wheel.
using tcp_stream = basic_stream<boost::asio::ip::tcp>;

}  // namespace tickwheel

#endif

#include <tickwheel/detail/support/pop_macros.hpp>
