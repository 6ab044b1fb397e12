#pragma once

#include <tickwheel/detail/support/pinned.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <thread>

namespace tickwheel::detail {

/// In a build with assertions, catches two threads inside one map. Its layout is the same in every
/// build. It orders no memory, so it hides no race from ThreadSanitizer.
class thread_check : pinned {
 public:
  /// The time that one thread spends in the map. Scopes may nest, and may outlive the map.
  class scope : pinned {
   public:
    explicit scope([[maybe_unused]] thread_check& check) noexcept {
#if !defined(BOOST_ASSERT_IS_VOID)
      const std::thread::id self = std::this_thread::get_id();
      const std::thread::id before = check.inside_.exchange(self, std::memory_order_relaxed);
      if (before == self) return;
      BOOST_ASSERT_MSG(before == std::thread::id(),
                       "tickwheel: two threads are inside one expiring_map. Its entries expire on "
                       "its executor, so give it a strand and use it only there.");
      check_ = &check;
      check.outermost_ = this;
#endif
    }

    ~scope() {
      if (check_ == nullptr) return;
      check_->outermost_ = nullptr;
      check_->inside_.store({}, std::memory_order_relaxed);
    }

   private:
    friend class thread_check;

    thread_check* check_ = nullptr;  // Null in a nested scope, and once the map has gone.
  };

  thread_check() = default;

  ~thread_check() {
    if (outermost_ != nullptr) outermost_->check_ = nullptr;
  }

 private:
  std::atomic<std::thread::id> inside_{};
  scope* outermost_ = nullptr;
};

}  // namespace tickwheel::detail
