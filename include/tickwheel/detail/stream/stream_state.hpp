#pragma once

#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/limit/context_watch.hpp>
#include <tickwheel/detail/limit/post_result.hpp>
#include <tickwheel/detail/stream/layers.hpp>
#include <tickwheel/detail/stream/stream_completion.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(buffer.hpp)

#include <optional>

namespace tickwheel::detail {

/// The policy of `timed_stream`.
struct cancelling_stream {
  static constexpr stream_rules rules = stream_rules::cancelling;
  static error_code code_for(error why) noexcept { return why; }
};

/// Cheaper than `buffer_size`, which walks the whole of a sequence such as Beast's headers.
template <class Buffers>
bool has_bytes(const Buffers& buffers) noexcept {
  const auto end = asio::buffer_sequence_end(buffers);
  for (auto each = asio::buffer_sequence_begin(buffers); each != end; ++each) {
    if (asio::const_buffer(*each).size() != 0) return true;
  }
  return false;
}

/// What has to be made before the guard, and outlive it.
template <class NextLayer>
struct layer_holder {
  struct context_bound {
    template <class... Args>
    explicit context_bound(std::in_place_t /*tag*/, Args&&... args)
        : layer(std::forward<Args>(args)...), executor(layer.get_executor()) {}

    NextLayer layer;

    /// A copy, which the wheel's thread can read while a new socket is assigned to the layer.
    std::optional<std::decay_t<decltype(layer.get_executor())>> executor;
  };

  template <class... Args>
  explicit layer_holder(std::in_place_t tag, Args&&... args)
      : bound(tag, tag, std::forward<Args>(args)...) {}

  std::optional<context_bound> bound;
};

/// The next layer and its limits. Pending operations keep it alive.
template <class NextLayer, class Policy>
class stream_state final : layer_holder<NextLayer>, public stream_guard {
  using holder = layer_holder<NextLayer>;
  using layer_type = std::remove_reference_t<NextLayer>;

 public:
  template <class... Args>
  explicit stream_state(std::in_place_t tag, Args&&... args)
      : holder(tag, std::forward<Args>(args)...),
        stream_guard(driver_of(to_any_executor(*holder::bound->executor)).core(), Policy::rules),
        context_(context_of(current_executor())) {}

  [[nodiscard]] layer_type& transport() noexcept { return holder::bound->layer; }

  void set_idle(direction way, duration span) {
    require_limit(way == direction::read ? "the read-idle limit" : "the write-idle limit", span);
    change_limits([&](stream_limits& limits) { limits.set_idle(way, span); });
  }

  void set_shared_idle(duration span) {
    require_limit("the idle limit", span);
    change_limits([&](stream_limits& limits) { limits.set_shared_idle(span); });
  }

  void set_min_rate(direction way, const min_rate& rate) {
    change_limits([&](stream_limits& limits) { limits.set_min_rate(way, rate); });
  }

  void touch_on_progress(idle_watch& watch) {
    change_limits([&](stream_limits& limits) { limits.feed(watch); });
  }

  /// The stream is being destroyed, and is about to drop its reference. A handler or a visit that
  /// is queued on another context may keep this for longer than the layer's context lasts.
  void shut_down(bool close) noexcept {
    stop(close);
    if (references() == 1) return;
    const auto drop = [](void* self) noexcept { static_cast<stream_state*>(self)->drop_layer(); };
    if (!context_.start(drop, this)) context_.call_now();
  }

  /// Starts `start(next_layer, handler)` under the limits. `blanks` are the results of a refusal.
  template <direction Way, class Token, class Start, class... Results>
  auto async_run(stream_operation what, Token& token, Start start, Results... blanks) {
    auto launch = [this, what, start, blanks...]<class Handler>(Handler&& handler) {
      this->template run<Way>(what, std::forward<Handler>(handler), start, blanks...);
    };
    return asio::async_initiate<Token, void(error_code, Results...)>(
        on_layer<decltype(launch)>{launch, &transport()}, token);
  }

  template <direction Way, class Token, class Buffers>
  auto async_transfer(const Buffers& buffers, Token& token) {
    auto launch = [this]<class Handler>(Handler&& handler, const Buffers& data) {
      this->template transfer<Way>(std::forward<Handler>(handler), data);
    };
    return asio::async_initiate<Token, void(error_code, std::size_t)>(
        on_layer<decltype(launch)>{launch, &transport()}, token, buffers);
  }

 private:
  /// Beast closes a stream that is past its limit just before it calls the handler, and not while
  /// the operation starts.
  struct close_first {
    template <class Handler, class... Results>
    void operator()(Handler&& handler, error_code ec, Results&&... results) const {
      if (ec != error::too_many_timers) guard->close();
      std::forward<Handler>(handler)(ec, std::forward<Results>(results)...);
    }

    boost::intrusive_ptr<stream_guard> guard;
  };

  ~stream_state() = default;

  [[nodiscard]] asio::any_io_executor current_executor() {
    return to_any_executor(transport().get_executor());
  }

  /// An initiation. The next layer may give its executor only as a copy, which few tokens ask for.
  template <class Start>
  struct on_layer : Start {
    using executor_type = std::decay_t<decltype(std::declval<layer_type&>().get_executor())>;
    [[nodiscard]] decltype(auto) get_executor() const noexcept { return layer->get_executor(); }

    layer_type* layer;
  };

  void follow_executor() {
    if (*holder::bound->executor != transport().get_executor()) [[unlikely]] {
      change_executor();
    }
  }

  /// Another socket has been assigned to the layer, perhaps one of another context.
  BOOST_NOINLINE void change_executor() {
    const std::lock_guard held(mutex);
    if (driver& home = driver_of(current_executor()); &home.core() != &core()) {
      context_.move_to(home.context());
      engine::reference left = move_limits_to(home.core());
      // Dropping that reference uses its wheel, which may be for another thread alone.
      if (left->options().single_threaded) asio::post(io_executor(), [left = std::move(left)] {});
    }
    holder::bound->executor.emplace(transport().get_executor());
  }

  template <class Handler, class... Results>
  void refuse(Handler&& handler, const error_code& why, const Results&... blanks) {
    if constexpr (Policy::rules == stream_rules::closing) {
      post_result(current_executor(), intercept(std::forward<Handler>(handler), close_first{this}),
                  std::tuple(why, blanks...));
    } else {
      post_result(current_executor(), std::forward<Handler>(handler), std::tuple(why, blanks...));
    }
  }

  template <direction Way, class Handler, class Start, class... Results>
  void run(stream_operation what, Handler&& handler, const Start& start, const Results&... blanks) {
    mutex.lock();
    const scope_exit unlock([this] { unlock_and_settle(); });
    if (Policy::rules == stream_rules::cancelling && of(Way).busy()) [[unlikely]] {
      return refuse(std::forward<Handler>(handler), asio::error::already_started, blanks...);
    }
    follow_executor();
    if (const error why = admit<Way>(what); why != error{}) [[unlikely]] {
      return refuse(std::forward<Handler>(handler), Policy::code_for(why), blanks...);
    }
    auto& stored = begin<Policy::rules>(Way, std::forward<Handler>(handler));
    start(transport(), stream_completion<std::decay_t<Handler>, Policy, Way>(*this, stored));
    if constexpr (Way == direction::write) write_has_started();
  }

  template <direction Way, class Handler, class Buffers>
  void transfer(Handler&& handler, const Buffers& data) {
    const auto start = [&data]<class Done>(layer_type& stream, Done&& done) {
      if constexpr (Way == direction::read) {
        stream.async_read_some(data, std::forward<Done>(done));
      } else {
        stream.async_write_some(data, std::forward<Done>(done));
      }
    };
    if (has_bytes(data)) [[likely]] {
      return run<Way>(stream_operation::transfer, std::forward<Handler>(handler), start,
                      std::size_t{0});
    }
    if (Policy::rules == stream_rules::closing && expired_at_rest(Way)) {
      return refuse(std::forward<Handler>(handler), Policy::code_for(error::timeout),
                    std::size_t{0});
    }
    // TLS uses an empty read as a way to post, even beside a real one.
    start(transport(), std::forward<Handler>(handler));
  }

  // What is done under the lock may drop the last reference. It is then the holder that deletes.
  void destroy() noexcept override {
    if (mutex.depth_here() == 0) return delete_now();
    unreferenced_ = true;
  }

  void unlock_and_settle() noexcept {
    if (!unreferenced_ || mutex.depth_here() != 1) [[likely]] {
      return mutex.unlock();
    }
    unreferenced_ = false;
    mutex.unlock();
    delete_now();
  }

  BOOST_NOINLINE void delete_now() noexcept {
    context_.call_now();
    delete this;
  }

  void drop_layer() noexcept {
    mutex.lock();
    // What the layer has put in the slots points into it.
    for (const direction way : both_directions) of(way).signal.clear();
    holder::bound.reset();
    unlock_and_settle();
  }

  void close_transport() noexcept override { close_bottom_layer(transport()); }

  std::optional<queue_sample> ask_send_queue() noexcept override {
    return sample_send_queue(transport());
  }

  std::optional<std::size_t> ask_receive_buffer() noexcept override {
    return receive_buffer_if_empty(transport());
  }

  [[nodiscard]] asio::any_io_executor io_executor() const override {
    return to_any_executor(*holder::bound->executor);
  }

  bool unreferenced_ = false;
  context_watch context_;
};

}  // namespace tickwheel::detail
