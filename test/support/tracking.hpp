#pragma once

#include "support/fixture.hpp"

/// An executor that the library cannot see through. It counts work, and always queues.
class tracking_executor {
 public:
  struct record {
    int work = 0;
    int depth = 0;
  };

  tracking_executor(asio::io_context& io, record& into, bool tracked = false,
                    bool never_blocks = false) noexcept
      : io_(&io), record_(&into), tracked_(tracked), never_blocks_(never_blocks) {
    if (tracked_) ++record_->work;
  }

  tracking_executor(const tracking_executor& other) noexcept
      : tracking_executor(*other.io_, *other.record_, other.tracked_, other.never_blocks_) {}

  tracking_executor& operator=(const tracking_executor&) = delete;

  ~tracking_executor() {
    if (tracked_) --record_->work;
  }

  [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*p*/) const noexcept {
    return *io_;
  }

  [[nodiscard]] tracking_executor require(asio::execution::blocking_t::never_t /*p*/) const {
    return {*io_, *record_, tracked_, true};
  }

  [[nodiscard]] tracking_executor require(
      asio::execution::outstanding_work_t::tracked_t /*p*/) const {
    return {*io_, *record_, true, never_blocks_};
  }

  [[nodiscard]] tracking_executor require(
      asio::execution::outstanding_work_t::untracked_t /*p*/) const {
    return {*io_, *record_, false, never_blocks_};
  }

  template <class Function>
  void execute(Function function) const {
    asio::post(*io_, [into = record_, function = std::move(function)]() mutable {
      ++into->depth;
      std::move(function)();
      --into->depth;
    });
  }

  friend bool operator==(const tracking_executor&, const tracking_executor&) = default;

 private:
  asio::io_context* io_;
  record* record_;
  bool tracked_;
  bool never_blocks_;
};

struct allocations {
  int made = 0;
  int live = 0;
};

template <class T = void>
struct tracking_allocator {
  using value_type = T;

  explicit tracking_allocator(allocations& into) noexcept : counts(&into) {}

  template <class U>
  tracking_allocator(const tracking_allocator<U>& other) noexcept : counts(other.counts) {}

  [[nodiscard]] T* allocate(std::size_t n) const {
    ++counts->made;
    ++counts->live;
    return std::allocator<T>().allocate(n);
  }

  void deallocate(T* pointer, std::size_t n) const noexcept {
    --counts->live;
    std::allocator<T>().deallocate(pointer, n);
  }

  friend bool operator==(const tracking_allocator&, const tracking_allocator&) = default;

  allocations* counts;
};
