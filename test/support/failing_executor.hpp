#pragma once

#include "support/fixture.hpp"

#include <new>

/// Fails to take one function, of its owner's choice.
struct failing_executor {
  [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*p*/) const noexcept {
    return *io;
  }

  [[nodiscard]] failing_executor require(asio::execution::blocking_t::never_t /*p*/) const {
    return *this;
  }

  template <class Function>
  void execute(Function function) const {
    if (--*until_failure == 0) throw std::bad_alloc();
    asio::post(*io, std::move(function));
  }

  friend bool operator==(const failing_executor&, const failing_executor&) = default;

  asio::io_context* io;
  int* until_failure;
};
