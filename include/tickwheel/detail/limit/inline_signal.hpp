#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_signal.hpp)

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tickwheel::detail {

/// A `cancellation_signal` that keeps a small handler, such as a socket's, inside itself. Asio's
/// keeps it in a heap block, which on a large server is one more cache miss for each operation.
class inline_signal : pinned {
 public:
  /// Meets Asio's CancellationSlot requirements, and converts for code that names Asio's own type.
  class slot_type {
   public:
    slot_type() noexcept = default;
    explicit slot_type(inline_signal& signal) noexcept : signal_(&signal) {}

    template <class Handler, class... Args>
    Handler& emplace(Args&&... args) {
      return signal_->emplace<Handler>(std::forward<Args>(args)...);
    }

    template <class Handler>
    std::decay_t<Handler>& assign(Handler&& handler) {
      return emplace<std::decay_t<Handler>>(std::forward<Handler>(handler));
    }

    void clear() noexcept {
      if (signal_ != nullptr) signal_->clear();
    }

    [[nodiscard]] bool is_connected() const noexcept { return signal_ != nullptr; }
    [[nodiscard]] bool has_handler() const noexcept {
      return is_connected() && signal_->has_handler();
    }

    operator asio::cancellation_slot() const noexcept {
      return is_connected() ? signal_->large_.slot() : asio::cancellation_slot();
    }

    friend bool operator==(const slot_type&, const slot_type&) = default;

   private:
    inline_signal* signal_ = nullptr;
  };

  inline_signal() = default;
  ~inline_signal() { clear_small(); }

  [[nodiscard]] slot_type slot() noexcept { return slot_type(*this); }
  [[nodiscard]] bool has_handler() noexcept { return type_ != nullptr || has_large(); }

  // Whatever is put in one place clears the other, except through Asio's type. So that is the
  // newer.
  void emit(asio::cancellation_type type) {
    if (has_large()) {
      large_.emit(type);
    } else if (type_ != nullptr) {
      type_->call(small_.data(), type);
    }
  }

  void clear() noexcept {
    clear_small();
    if (has_large()) large_.slot().clear();
  }

 private:
  struct handler_type {
    void (*call)(void*, asio::cancellation_type);
    void (*destroy)(void*) noexcept;  // Null if trivial.
  };

  template <class Handler>
  static void call(void* handler, asio::cancellation_type type) {
    (*static_cast<Handler*>(handler))(type);
  }

  template <class Handler>
  static void destroy(void* handler) noexcept {
    static_cast<Handler*>(handler)->~Handler();
  }

  template <class Handler>
  static constexpr handler_type type_of{
      &call<Handler>, std::is_trivially_destructible_v<Handler> ? nullptr : &destroy<Handler>};

  template <class Handler, class... Args>
  Handler& emplace(Args&&... args) {
    if constexpr (sizeof(Handler) <= sizeof(small_) && alignof(Handler) <= alignof(void*)) {
      clear();
      auto* const made = new (small_.data()) Handler(std::forward<Args>(args)...);
      type_ = &type_of<Handler>;
      return *made;
    } else {
      clear_small();
      return large_.slot().emplace<Handler>(std::forward<Args>(args)...);
    }
  }

  [[nodiscard]] bool has_large() noexcept { return large_.slot().has_handler(); }

  void clear_small() noexcept {
    const handler_type* const old = std::exchange(type_, nullptr);
    if (old != nullptr && old->destroy != nullptr) old->destroy(small_.data());
  }

  const handler_type* type_ = nullptr;
  asio::cancellation_signal large_;
  alignas(void*) std::array<std::byte, 3 * sizeof(void*)> small_;
};

}  // namespace tickwheel::detail
