#pragma once

#include <tickwheel/detail/asio/bare_context.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

void bare_context::adopt(asio::io_context& context) {
  keep_plain(context.get_executor());
  io_.store(&context, std::memory_order_release);
}

// Its `plain_` comes from a timer: to make one here would add a second to each compilation.
void bare_context::adopt(asio::thread_pool& context) {
  pool_.store(&context, std::memory_order_release);
}

bool bare_context::is_pools_own(const asio::any_io_executor& ex) const noexcept {
  asio::thread_pool* const pool = pool_.load(acquire);
  const auto* const target = ex.target<asio::thread_pool::executor_type>();
  return pool != nullptr && target != nullptr && *target == pool->get_executor();
}

void bare_context::learn_erased(const asio::any_io_executor& given) {
  const asio::any_io_executor ex = asio::prefer(given, asio::execution::outstanding_work.untracked);
  const auto attempt = [this](const auto* target) {
    if (target != nullptr) this->learn(*target);
    return target != nullptr;
  };
  if (const auto* const strand = ex.target<asio::strand<asio::any_io_executor>>()) {
    return learn_erased(strand->get_inner_executor());
  }
  if (attempt(ex.target<asio::io_context::executor_type>()) || attempt(ex.target<io_strand>()) ||
      attempt(ex.target<asio::thread_pool::executor_type>()) || attempt(ex.target<pool_strand>())) {
    return;
  }
  // There is no seeing through this one. It serves until a timer brings a better one.
  const std::lock_guard held(mutex_);
  if (!opaque_ && !closed_) opaque_ = ex;
}

void bare_context::hold_work(bool hold) noexcept {
  if (!hold) {
    pool_work_.reset();
    work_ = nullptr;
  } else if (auto* const context = io()) {
    work_ = detail::hold_work(context->get_executor());
  } else if (auto* const pool = pool_.load(acquire)) {
    pool_work_.emplace(detail::hold_work(pool->get_executor()));
  } else {
    work_ = detail::hold_work(opaque());
  }
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
