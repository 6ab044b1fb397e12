#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/asio/executor_ref.hpp>
#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/reaper/reaper.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/idle_event.hpp>
#include <tickwheel/idle_history.hpp>
#include <tickwheel/idle_watch.hpp>
#include <tickwheel/reaper_limits.hpp>

#include <concepts>
#include <cstddef>
#include <optional>

namespace tickwheel {

/// Watches all of a server's connections, and tells each one when to ping or close.
///
/// Each watch is a pending wait, so it keeps `run()` alive unless the reaper is in the background.
///
/// Thread safety: every member but a move and destruction is safe from any thread, unless
/// `wheel_options::single_threaded` is set or Asio's locking is off.
class idle_reaper {
 public:
  using executor_type = detail::asio::any_io_executor;  ///< Where callbacks run.

  /// Takes an executor or an execution context. Throws `std::invalid_argument` for a negative
  /// limit.
  idle_reaper(const detail::executor_or_context<>& ex, const reaper_limits& limits)
      : executor_(ex.get()), reaper_(detail::reaper::create(executor_.core(), limits, ex.site())) {}

  /// Watches move along. `other` may then only be destroyed or assigned to.
  idle_reaper(idle_reaper&& other) noexcept = default;

  /// Ends this reaper's watches without a callback, and takes those of `other`.
  idle_reaper& operator=(idle_reaper&& other) noexcept {
    idle_reaper old(std::move(other));
    executor_ = old.executor_;
    reaper_.swap(old.reaper_);
    return *this;
  }

  idle_reaper(const idle_reaper&) = delete;             ///< Move-only.
  idle_reaper& operator=(const idle_reaper&) = delete;  ///< Move-only.

  /// Ends every watch, without a callback.
  ~idle_reaper() {
    if (reaper_) reaper_->remove_all();
  }

  /// Where callbacks run, unless `watch` was given another executor.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_.get(); }

  /// Starts watching a connection, which counts as just touched.
  ///
  /// `callback` runs on `ex`, never inside this call and never beside itself. It is destroyed when
  /// the watch ends, for whatever reason, so it may own the connection.
  /// Throws `system_error` with `error::too_many_timers` at the pending cap.
  template <std::invocable<idle_event> Callback>
  [[nodiscard]] idle_watch watch(const executor_type& ex, Callback callback) {
    return watch(ex, std::move(callback), idle_history());
  }

  /// As above, for a connection that another watch has seen: it keeps its age, its silence and its
  /// warnings, and this reaper's limits apply to them. The time since `history` was taken counts.
  template <std::invocable<idle_event> Callback>
  [[nodiscard]] idle_watch watch(const executor_type& ex, Callback callback,
                                 const idle_history& history) {
    detail::refuse_coroutine<Callback, idle_event>();
    const bool here = &detail::context_of(ex) == &detail::context_of(get_executor());
    idle_watch handle = here ? make<detail::executor_ref<executor_type>>(ex, callback)
                             : make<elsewhere>(ex, callback);
    reaper_->add(*handle.watch_, handle.stamps_, history);
    return handle;
  }

  /// Watches a new connection, on the reaper's executor.
  template <std::invocable<idle_event> Callback>
  [[nodiscard]] idle_watch watch(Callback callback) {
    return watch(get_executor(), std::move(callback));
  }

  /// Applies to every watch, counting from its latest activity. Throws as the constructor does.
  void set_limits(const reaper_limits& limits) { reaper_->set_limits(limits); }

  /// In the background, callbacks come while the reaper's context has other work, but watches do
  /// not keep its `run()` alive. It applies to active watches and later ones. A reaper starts in
  /// the foreground.
  void set_background(bool background) noexcept { reaper_->set_background(background); }

  /// Ends every watch without a callback, and returns how many. The reaper takes further ones.
  std::size_t cancel() noexcept { return reaper_->remove_all(); }

  /// The limits in force.
  [[nodiscard]] reaper_limits limits() const noexcept { return reaper_->limits(); }

  /// The number of active watches.
  [[nodiscard]] std::size_t size() const noexcept { return reaper_->size(); }

 private:
  /// An executor of another context, which the wheel's own work does not keep running.
  struct elsewhere {
    explicit elsewhere(executor_type ex)
        : executor(std::move(ex)), work(detail::hold_work(executor)) {}

    [[nodiscard]] const executor_type& get() const noexcept { return executor; }

    executor_type executor;
    std::optional<detail::work_on<executor_type>> work;
  };

  template <class Where, class Callback>
  class watched final : public detail::watched {
   public:
    watched(detail::reaper& owner, const executor_type& ex, Callback callback)
        : detail::watched(owner), executor_(ex), callback_(std::move(callback)) {}

   private:
    ~watched() = default;

    void destroy() noexcept override { delete this; }
    void notify(idle_event event) override { (*callback_)(event); }

    void release() noexcept override {
      callback_.reset();
      if constexpr (std::same_as<Where, elsewhere>) executor_.work.reset();
    }

    void dispatch(const visit_info& what) override {
      detail::dispatch_visit(executor_.get(), *this, what);
    }

    Where executor_;
    std::optional<Callback> callback_;
  };

  template <class Where, class Callback>
  idle_watch make(const executor_type& ex, Callback& callback) {
    return idle_watch(new watched<Where, Callback>(*reaper_, ex, std::move(callback)));
  }

  detail::executor_ref<executor_type> executor_;
  boost::intrusive_ptr<detail::reaper> reaper_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
