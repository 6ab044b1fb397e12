// What the library relies on in `asio::detail`.

#include <tickwheel/detail/asio/run_queue.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/tracking.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(run_queue_tests)

namespace {

struct noted final : detail::operation {
  noted(std::string& into, char letter) : operation(this), log(into), name(letter) {}
  void run(bool called) { log += called ? name : '-'; }

  std::string& log;
  char name;
};

}  // namespace

BOOST_AUTO_TEST_CASE(operations_take_their_places_among_posted_handlers) {
  std::string log;
  std::deque<noted> ops;
  asio::io_context io;
  detail::run_queue queue(io);
  queue.add_to_batch(ops.emplace_back(log, 'c'));
  queue.post(ops.emplace_back(log, 'a'));
  asio::post(io, [&] { log += queue.running_here() ? 'b' : '?'; });
  queue.add_to_batch(ops.emplace_back(log, 'd'));
  queue.post_batch();
  BOOST_TEST(!queue.running_here());
  BOOST_TEST(io.run() == 4U);
  BOOST_TEST(log == "abcd");
}

BOOST_AUTO_TEST_CASE(a_pool_runs_them_and_a_shutdown_destroys_them) {
  std::string log;
  std::deque<noted> ops;
  {
    asio::thread_pool pool(1);
    detail::run_queue(pool).post(ops.emplace_back(log, 'p'));
    pool.join();
    asio::io_context io;
    detail::run_queue(io).post(ops.emplace_back(log, 'x'));
  }
  BOOST_TEST(log == "p-");
}

BOOST_AUTO_TEST_CASE(work_keeps_a_context_from_stopping) {
  asio::io_context io;
  const detail::run_queue queue(io);
  queue.count_work(true);
  io.poll();
  BOOST_TEST(!queue.stopped());
  queue.count_work(false);
  BOOST_TEST(queue.stopped());
}

#if TICKWHEEL_ASIO_MACRO(VERSION) >= 103600
BOOST_AUTO_TEST_CASE(the_services_memory_comes_from_the_contexts_allocator) {
  allocations counts;
  {
    asio::io_context io(std::allocator_arg, tracking_allocator(counts));
    std::deque<wheel_timer> timers;
    timers.emplace_back(io);
    const int before = counts.live;
    for (int i = 0; i < 10'000; ++i) timers.emplace_back(io, 1h).async_wait([](error_code) {});
    BOOST_TEST(counts.live > before + 10);
  }
  BOOST_TEST(counts.live == 0);
}
#endif

BOOST_AUTO_TEST_SUITE_END()
