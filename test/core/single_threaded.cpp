// A breach of `wheel_options::single_threaded` fails an assertion that names it. This program
// catches assertions, whether or not the library was built with them.

#define BOOST_ENABLE_ASSERT_HANDLER

#include <tickwheel/detail/core/engine.hpp>

#include "../support/fake_loop.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

int breaches = 0;

}  // namespace

void boost::assertion_failed(const char* expr, const char* /*function*/, const char* file,
                             long line) {
  std::fprintf(stderr, "%s:%ld: %s\n", file, line, expr);
  std::abort();
}

void boost::assertion_failed_msg(const char* expr, const char* msg, const char* function,
                                 const char* file, long line) {
  if (std::string_view(msg).find("wheel_options::single_threaded") == std::string_view::npos) {
    assertion_failed(expr, function, file, line);
  }
  ++breaches;
}

int main() {
  namespace detail = tickwheel::detail;
  fake_loop loop;
  const auto core =
      detail::engine::create({.single_threaded = true}, loop, detail::memory_source::heap());
  const auto use_on_another_thread = [&] {
    std::thread([&] { const detail::held_lock theirs = core->lock(); }).join();
  };

  // Threads may take turns.
  static_cast<void>(core->describe_pending());
  use_on_another_thread();
  if (breaches != 0) return 1;

  // Any thread may read the statistics.
  const detail::held_lock ours = core->lock();
  std::thread([&] { static_cast<void>(core->stats()); }).join();
  if (breaches != 0) return 2;

  use_on_another_thread();
  return breaches == 1 ? 0 : 3;
}
