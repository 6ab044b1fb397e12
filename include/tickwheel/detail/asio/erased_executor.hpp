#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/call_site.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// Gives an executor of the Networking TS, such as `io_context::strand`, the standard interface.
template <class Legacy>
class legacy_adapter {
 public:
  explicit legacy_adapter(const Legacy& inner, bool tracked = false,
                          bool never_blocks = false) noexcept
      : inner_(inner), tracked_(tracked), never_blocks_(never_blocks) {
    if (tracked_) inner_.on_work_started();
  }

  legacy_adapter(const legacy_adapter& other) noexcept
      : legacy_adapter(other.inner_, other.tracked_, other.never_blocks_) {}

  legacy_adapter& operator=(const legacy_adapter&) = delete;

  ~legacy_adapter() {
    if (tracked_) inner_.on_work_finished();
  }

  [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*p*/) const noexcept {
    return inner_.context();
  }

  [[nodiscard]] legacy_adapter require(asio::execution::blocking_t::never_t /*p*/) const noexcept {
    return legacy_adapter(inner_, tracked_, true);
  }

  [[nodiscard]] legacy_adapter require(
      asio::execution::outstanding_work_t::tracked_t /*p*/) const noexcept {
    return legacy_adapter(inner_, true, never_blocks_);
  }

  [[nodiscard]] legacy_adapter require(
      asio::execution::outstanding_work_t::untracked_t /*p*/) const noexcept {
    return legacy_adapter(inner_, false, never_blocks_);
  }

  template <class Function>
  void execute(Function function) const {
    if (never_blocks_) return inner_.post(std::move(function), std::allocator<void>());
    inner_.dispatch(std::move(function), std::allocator<void>());
  }

  friend bool operator==(const legacy_adapter&, const legacy_adapter&) = default;

 private:
  Legacy inner_;
  bool tracked_;
  bool never_blocks_;
};

/// `ex` as a polymorphic executor, whichever of Asio's two kinds it is.
template <class Erased = asio::any_io_executor, executor Executor>
Erased to_any_executor(const Executor& ex) {
  if constexpr (asio::execution::is_executor<Executor>::value || asio::is_executor<Erased>::value) {
    return Erased(ex);
  } else {
    return Erased(legacy_adapter<Executor>(ex));
  }
}

/// Converts from an executor or from an execution context, and notes where in the user's source.
template <io_executor Executor = asio::any_io_executor>
class executor_or_context {
 public:
  executor_or_context(Executor ex, call_site where = call_site::current())
      : executor_(std::move(ex)), site_(where) {}

  template <io_executor Other>
    requires(std::constructible_from<Executor, Other> ||
             std::same_as<Executor, asio::any_io_executor>)
  executor_or_context(const Other& ex, call_site where = call_site::current())
      : executor_(convert(ex)), site_(where) {}

  template <execution_context Context>
  executor_or_context(Context& context, call_site where = call_site::current())
      : executor_(context.get_executor()), site_(where) {}

  [[nodiscard]] const Executor& get() const noexcept { return executor_; }
  [[nodiscard]] call_site site() const noexcept { return site_; }

 private:
  template <class Other>
  static Executor convert(const Other& ex) {
    if constexpr (std::same_as<Executor, asio::any_io_executor>) {
      return to_any_executor(ex);
    } else {
      return Executor(ex);
    }
  }

  Executor executor_;
  call_site site_;
};

/// An executor, or an execution context that stands for its own.
template <class T>
concept executor_source = io_executor<std::decay_t<T>> || execution_context<T>;

template <executor_source Source>
auto executor_of(Source&& source) {
  if constexpr (io_executor<std::decay_t<Source>>) {
    return std::decay_t<Source>(source);
  } else {
    return source.get_executor();
  }
}

}  // namespace tickwheel::detail
