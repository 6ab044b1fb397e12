#pragma once

// Asio's own timers put their operations straight into the context's queue, and count them as work
// there. No public interface does that: `post` allocates, so a destructor could not cancel, and it
// takes a lock for each handler; and a service is given no executor to post to. What is used here
// is unchanged from Asio 1.24 to 1.38, and test/asio/run_queue.cpp checks it on each version.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include TICKWHEEL_ASIO_HEADER(detail/bind_handler.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/handler_tracking.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/op_queue.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/operation.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/recycling_allocator.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/scheduler.hpp)
#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <cstddef>

#if defined(BOOST_ASIO_HAS_IOCP) || defined(ASIO_HAS_IOCP)
#define TICKWHEEL_HAS_IOCP
#endif

namespace tickwheel::detail {

/// Base of what can be put into a `run_queue`. `Derived::run(called)` is its last use: with true
/// from a thread of the context, or with false if the context shuts down first.
///
/// On Windows an `io_context` and a `thread_pool` have different queues, and this goes in either.
class operation : public asio::detail::operation
#if defined(TICKWHEEL_HAS_IOCP)
    ,
                  public asio::detail::scheduler_operation
#endif
{
 protected:
  template <class Derived>
  explicit operation(Derived* /*self*/) noexcept
      : asio::detail::operation(&complete<Derived>)
#if defined(TICKWHEEL_HAS_IOCP)
        ,
        asio::detail::scheduler_operation(&complete<Derived>)
#endif
  {
  }

  ~operation() = default;

 private:
  template <class Derived, class Base>
  static void complete(void* context, Base* self, const error_code& /*ec*/, std::size_t /*size*/) {
    static_cast<Derived*>(self)->run(context != nullptr);
  }
};

/// The queue of handlers of one execution context, and its count of work.
class run_queue : pinned {
 public:
#if defined(TICKWHEEL_HAS_IOCP)
  static constexpr bool has_reactor = false;
#else
  static constexpr bool has_reactor = true;
#endif

  explicit run_queue(asio::execution_context& context)
      : context_(context), timers_(asio::use_service<asio::detail::io_context_impl>(context)) {}

  [[nodiscard]] asio::execution_context& context() const noexcept { return context_; }

 private:
  /// Calls `use(scheduler, batch)`.
  template <class Use>
  auto with_scheduler(Use use) const noexcept {
#if defined(TICKWHEEL_HAS_IOCP)
    if (pool_ != nullptr) return use(*pool_, pool_batch_);
#endif
    return use(timers_, batch_);
  }

 public:
  /// Thread-safe.
  void post(operation& op) const noexcept {
    with_scheduler([&](auto& to, auto& /*batch*/) { to.post_immediate_completion(&op, false); });
  }

  /// For `post_batch`. One thread at a time.
  void add_to_batch(operation& op) noexcept {
    with_scheduler([&]<class Base>(auto& to, asio::detail::op_queue<Base>& batch) {
      to.work_started();
      batch.push(static_cast<Base*>(&op));
    });
  }

  /// Queues those back to back, taking Asio's lock once.
  void post_batch() noexcept {
    with_scheduler([](auto& to, auto& batch) { to.post_deferred_completions(batch); });
  }

  void count_work(bool started) const noexcept {
    with_scheduler(
        [=](auto& to, auto& /*batch*/) { started ? to.work_started() : to.work_finished(); });
  }

  /// Destroys what is queued. For a context that has shut down already.
  void discard_queued() const { timers_.shutdown(); }

  [[nodiscard]] bool running_here() const noexcept {
    return with_scheduler([](auto& to, auto& /*batch*/) { return to.can_dispatch(); });
  }

  [[nodiscard]] bool stopped() const noexcept {
    return with_scheduler([](auto& to, auto& /*batch*/) { return to.stopped(); });
  }

 private:
  asio::execution_context& context_;
  asio::detail::io_context_impl& timers_;
  mutable asio::detail::op_queue<asio::detail::operation> batch_;
#if defined(TICKWHEEL_HAS_IOCP)
  asio::detail::scheduler* pool_ = asio::has_service<asio::detail::scheduler>(context_)
                                       ? &asio::use_service<asio::detail::scheduler>(context_)
                                       : nullptr;
  mutable asio::detail::op_queue<asio::detail::scheduler_operation> pool_batch_;
#endif
};

/// As `asio::recycling_allocator`, with blocks of its own.
template <class T>
using second_recycling_allocator =
    asio::detail::recycling_allocator<T, asio::detail::thread_info_base::parallel_group_tag>;

/// A handler with its result, which keeps the handler's hooks.
template <class Handler>
using bound_result = asio::detail::binder1<Handler, error_code>;

/// Shows a wait in Asio's handler tracking, as one on its own timer. Empty unless that is on.
struct tracked_wait TICKWHEEL_ASIO_MACRO(INHERIT_TRACKED_HANDLER) {
  void started([[maybe_unused]] asio::execution_context& context, [[maybe_unused]] void* timer) {
    TICKWHEEL_ASIO_MACRO(HANDLER_CREATION)
    ((context, *this, "deadline_timer", timer, 0, "async_wait"));
  }

  template <class Upcall>
  void complete([[maybe_unused]] const error_code& ec, bool called, Upcall upcall) {
    TICKWHEEL_ASIO_MACRO(HANDLER_COMPLETION)((*this));
    if (!called) return;
    TICKWHEEL_ASIO_MACRO(HANDLER_INVOCATION_BEGIN)((ec));
    upcall();
    TICKWHEEL_ASIO_MACRO(HANDLER_INVOCATION_END);
  }

  template <class Context>
  static void cancelled([[maybe_unused]] Context context, [[maybe_unused]] void* timer) {
    TICKWHEEL_ASIO_MACRO(HANDLER_OPERATION)((context(), "deadline_timer", timer, 0, "cancel"));
  }
};

}  // namespace tickwheel::detail
