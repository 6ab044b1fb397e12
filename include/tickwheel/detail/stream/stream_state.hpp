#pragma once

#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/asio/post_result.hpp>
#include <tickwheel/detail/stream/layers.hpp>
#include <tickwheel/detail/stream/stream_guard.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include TICKWHEEL_ASIO_HEADER(buffer.hpp)
#include <boost/smart_ptr/intrusive_ptr.hpp>

namespace tickwheel::detail {

/// What sets `timed_stream` apart from `basic_stream`.
struct cancelling_stream {
  static constexpr stream_rules rules = stream_rules::cancelling;
  static error_code code_for(error why) noexcept { return why; }
};

/// Ends a guarded operation, whether its handler is called or destroyed.
template <class Policy, direction Way>
class stream_completion {
 public:
  explicit stream_completion(stream_guard& guard) noexcept
      : guard_(guard.share_with_operation().detach()) {}

  stream_completion(stream_completion&& other) noexcept
      : guard_(std::exchange(other.guard_, nullptr)) {}
  stream_completion(const stream_completion&) = delete;
  stream_completion& operator=(const stream_completion&) = delete;
  stream_completion& operator=(stream_completion&&) = delete;

  ~stream_completion() {
    if (guard_ != nullptr) [[unlikely]] {
      guard_->abandon_operation(Way);
    }
  }

  /// Otherwise the caller's slot goes straight to the next layer.
  [[nodiscard]] inline_signal::slot_type slot() const noexcept
    requires(Policy::rules == stream_rules::cancelling)
  {
    return guard_->of(Way).signal.slot();
  }

  template <class Handler, class... Results>
  void operator()(Handler&& handler, error_code ec, Results&&... results) && {
    stream_guard& guard = *std::exchange(guard_, nullptr);
    stream_guard::upcall running(guard);
    if (const error why = guard.end(Way, ec, !ec, running); why != error{})
      ec = Policy::code_for(why);
    std::forward<Handler>(handler)(ec, std::forward<Results>(results)...);
  }

 private:
  stream_guard* guard_;  // Owns a reference.
};

template <class NextLayer>
struct layer_holder {
  template <class... Args>
  explicit layer_holder(std::in_place_t /*tag*/, Args&&... args)
      : layer(std::forward<Args>(args)...) {}

  NextLayer layer;
};

/// The next layer and its limits. Pending operations keep it alive.
template <class NextLayer, class Policy>
class stream_state final : public layer_holder<NextLayer>, public stream_guard {
  using holder = layer_holder<NextLayer>;

 public:
  // No member function may be called before the bases are made.
  template <class... Args>
  explicit stream_state(std::in_place_t tag, Args&&... args)
      : holder(tag, std::forward<Args>(args)...),
        stream_guard(erase(holder::layer.get_executor()), Policy::rules) {}

  [[nodiscard]] std::remove_reference_t<NextLayer>& transport() noexcept { return holder::layer; }

  void set_idle(direction way, duration span) {
    require_limit(way == direction::read ? "the read-idle limit" : "the write-idle limit", span);
    change_limits([&](stream_limits& limits) { limits.set_idle(way, span); });
  }

  void set_shared_idle(duration span) {
    require_limit("the idle limit", span);
    change_limits([&](stream_limits& limits) { limits.set_shared_idle(span); });
  }

  void close() noexcept {
    const std::lock_guard held(mutex);
    close_transport();
  }

  /// Starts `start(next_layer, handler)` under the limits. `blanks` are the results of a refusal.
  template <direction Way, class Token, class Start, class... Results>
  auto async_run(stream_operation what, Token& token, Start start, Results... blanks) {
    const auto launch = [this, what, start, blanks...]<class Handler>(Handler&& handler) {
      this->template run<Way>(what, std::forward<Handler>(handler), start, blanks...);
    };
    return asio::async_initiate<Token, void(error_code, Results...)>(
        initiate_on(executor(), launch), token);
  }

  template <direction Way, class Token, class Buffers>
  auto async_transfer(const Buffers& buffers, Token& token) {
    const auto launch = [this]<class Handler>(Handler&& handler, const Buffers& data) {
      this->template transfer<Way>(std::forward<Handler>(handler), data);
    };
    return asio::async_initiate<Token, void(error_code, std::size_t)>(
        initiate_on(executor(), launch), token, buffers);
  }

 private:
  ~stream_state() = default;

  template <direction Way, class Handler, class Start, class... Results>
  void run(stream_operation what, Handler&& handler, const Start& start, const Results&... blanks) {
    mutex.lock();
    const scope_exit unlock([this] {
      const bool last_use = unreferenced_ && mutex.depth_here() == 1;
      mutex.unlock();
      if (last_use) delete this;
    });
    if (error_code refusal = begin<Policy::rules>(Way, what, handler)) [[unlikely]] {
      if (refusal == error::timeout) refusal = Policy::code_for(error::timeout);
      return post_result(executor(), std::forward<Handler>(handler),
                         std::tuple(refusal, blanks...));
    }
    start(transport(),
          intercept(std::forward<Handler>(handler), stream_completion<Policy, Way>(*this)));
  }

  template <direction Way, class Handler, class Buffers>
  void transfer(Handler&& handler, const Buffers& data) {
    const auto start = [&data]<class Done>(auto& stream, Done&& done) {
      if constexpr (Way == direction::read) {
        stream.async_read_some(data, std::forward<Done>(done));
      } else {
        stream.async_write_some(data, std::forward<Done>(done));
      }
    };
    if (asio::buffer_size(data) != 0) [[likely]] {
      return run<Way>(stream_operation::transfer, std::forward<Handler>(handler), start,
                      std::size_t{0});
    }
    if (Policy::rules == stream_rules::closing && expired_at_rest(Way)) {
      close();
      return post_result(executor(), std::forward<Handler>(handler),
                         std::tuple(Policy::code_for(error::timeout), std::size_t{0}));
    }
    // TLS uses an empty read as a way to post, even beside a real one.
    start(transport(), std::forward<Handler>(handler));
  }

  // An operation that ends while it is being started may take the last reference with it.
  void destroy() noexcept override {
    if (mutex.depth_here() == 0) return delete this;
    unreferenced_ = true;
  }

  void close_transport() noexcept override { close_bottom_layer(transport()); }
  std::optional<std::size_t> unsent_bytes() noexcept override {
    return unsent_bytes_of(transport());
  }

  bool unreferenced_ = false;
};

}  // namespace tickwheel::detail
