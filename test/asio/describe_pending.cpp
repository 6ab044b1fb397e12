#include <tickwheel/tickwheel.hpp>

#include "support/fixture.hpp"
#include "support/silent_layer.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(describe_pending_tests)

namespace {

struct tracking_context : virtual_context {
  tracking_context() : virtual_context({.track_origins = true}) {}

  /// The text, with the path of this file left out.
  [[nodiscard]] std::string text() const {
    std::string all = wheel.describe_pending();
    const std::string path = __FILE__;
    for (auto at = all.find(path); at != std::string::npos; at = all.find(path)) {
      all.erase(at, path.size());
    }
    return all;
  }

  void expect(const std::string& tool, int called_at, int made_at = 0) const {
    std::string row = "1 x " + tool;
    if (called_at != 0) row += " at :" + std::to_string(called_at);
    if (made_at != 0) row += ", made at :" + std::to_string(made_at);
    BOOST_TEST(text().find(row + ": ") != std::string::npos, row << " is not in " << text());
  }
};

struct plain_handler {
  void operator()(error_code /*ec*/) const {}
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(kinds_and_counts_need_no_option, virtual_context) {
  BOOST_TEST(wheel.describe_pending() == "nothing is pending\n");
  wheel_timer timer(io, nanoseconds::max());
  timer.async_wait(asio::detached);
  for (const auto delay : {20s, 5s, 90s}) async_sleep(io, delay, asio::detached);
  wheel_timer(io, 1s).async_wait(asio::detached);
  BOOST_TEST(wheel.describe_pending() ==
             "4 pending\n"
             "  3 x async_sleep: nearest in 5 s, farthest in 90 s\n"
             "  1 x wheel_timer: nearest never, farthest never\n");
}

BOOST_FIXTURE_TEST_CASE(each_timer_names_the_line_of_its_wait, tracking_context) {
  wheel_timer timer(io, 1h);
  wall_timer wall(io, 1h);
  idle_timer idle(io, 1h);
  wheel_ticker ticker(io, 1h);
  const int first = __LINE__ + 1;
  timer.async_wait(asio::detached);
  wall.async_wait(asio::detached);
  idle.async_wait(asio::detached);
  ticker.async_wait(asio::detached);
  async_sleep(io, 1h, timeout(1s, asio::detached));
  expect("wheel_timer", first);
  expect("wall_timer", first + 1);
  expect("idle_timer", first + 2);
  expect("wheel_ticker", first + 3);
  expect("async_sleep", first + 4);
  expect("timeout", first + 4);
}

BOOST_FIXTURE_TEST_CASE(a_tool_with_many_entries_names_its_constructor, tracking_context) {
  const int first = __LINE__ + 1;
  task_scheduler tasks(io);
  idle_reaper reaper(io, {.all_idle = 1h});
  timed_stream<silent_layer> stream(ex);
  tasks.schedule_after(1h, [] {});
  tasks.schedule_at_fixed_rate(1h, 1h, [] {});
  expiring_map<int, int> map(io, 1h);
  delay_queue<int> queue(io);
  queue.async_pop(asio::detached);
  map.insert_or_assign(1, 1);
  const idle_watch watch = reaper.watch([](idle_event) {});
  char byte = 0;
  stream.expires_after(1h);
  stream.async_read_some(asio::buffer(&byte, 1), asio::detached);
  expect("task_scheduler", first + 3, first);
  expect("task_scheduler", first + 4, first);
  expect("idle_reaper", 0, first + 1);
  expect("expiring_map", 0, first + 5);
  expect("delay_queue", first + 7, first + 6);
  expect("stream", 0, first + 2);
  tasks.stop();
}

BOOST_FIXTURE_TEST_CASE(one_line_is_one_row_and_the_text_is_bounded, tracking_context) {
  task_scheduler tasks(io);
  for (int i = 0; i < 50'000; ++i) tasks.schedule_after(1s + (i * 1ms), [] {});
  for (int line = 1; line <= 500; ++line) {
    async_sleep(io, 1h, asio::detached, detail::call_site::current("a\nb.cpp", line));
  }
  const std::string all = text();
  BOOST_TEST(all.starts_with("50500 pending\n  50000 x task_scheduler at :"));
  BOOST_TEST(all.find("nearest in 1 s, farthest in 50.999 s\n") != std::string::npos);
  BOOST_TEST(all.find("a\\x0ab.cpp:1") != std::string::npos);
  BOOST_TEST(all.ends_with("\n  481 in 481 smaller group(s)\n"));
  BOOST_TEST(std::count(all.begin(), all.end(), '\n') == 22);
  tasks.stop();
}

BOOST_FIXTURE_TEST_CASE(a_touch_and_a_wait_on_its_way_both_show, virtual_context) {
  asio::io_context other;
  idle_timer idle(io, 10s);
  idle.async_wait(asio::detached);
  async_sleep(io, 1s, asio::bind_executor(other, plain_handler()));
  advance(1s);
  idle.touch();
  BOOST_TEST(wheel.describe_pending() ==
             "2 pending\n"
             "  1 x idle_timer: nearest in 10 s, farthest in 10 s\n"
             "  1 due, and being delivered\n");
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_task_is_not_listed_and_hides_nothing, virtual_context) {
  wheel_timer timer(io, 1h);
  timer.async_wait(asio::detached);
  task_scheduler tasks(io);
  tasks.schedule_after(10min, [] {}).cancel();
  const std::string text = wheel.describe_pending();
  BOOST_TEST(text.starts_with("1 pending\n  1 x wheel_timer"));
  BOOST_TEST(text.find("task_scheduler") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
