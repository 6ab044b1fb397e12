#pragma once

#include <tickwheel/async_sleep.hpp>

#include "support/fixture.hpp"

/// An operation of several steps, which then waits for ever. Like Beast's reads, it forgets a
/// cancellation that lands while a step is on its way to its handler.
struct forgetful_steps {
  template <class Self>
  void operator()(Self& self, error_code ec = {}) {
    if (ec) return self.complete(ec, 0);
    const asio::any_io_executor on = ex;
    if (steps.empty()) return async_sleep(on, std::chrono::hours::max(), std::move(self));
    const nanoseconds step = steps.back();
    steps.pop_back();
    async_sleep(on, step, asio::bind_cancellation_slot(asio::cancellation_slot(), std::move(self)));
  }

  asio::any_io_executor ex;
  std::vector<nanoseconds> steps;
};

/// A stream whose every read is such an operation.
struct forgetful_layer {
  using executor_type = asio::any_io_executor;

  [[nodiscard]] executor_type get_executor() const { return read.ex; }

  template <class Token>
  // NOLINTNEXTLINE(modernize-use-nodiscard): with a callback it returns nothing.
  auto async_read_some(asio::mutable_buffer /*into*/, Token&& token) const {
    return asio::async_compose<Token, void(error_code, std::size_t)>(forgetful_steps(read), token,
                                                                     read.ex);
  }

  forgetful_steps read;
};
