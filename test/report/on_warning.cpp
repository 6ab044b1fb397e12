#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(on_warning_tests)

/// Starts two waits, where there is room for one.
codes overfill(virtual_context& context) {
  codes results;
  wheel_timer timer(context.io, 1s);
  timer.async_wait(note(results));
  timer.async_wait(note(results));
  context.run();
  return results;
}

BOOST_AUTO_TEST_CASE(it_gets_each_warning_as_one_line) {
  strings lines;
  virtual_context context(
      {.max_pending = 1, .on_warning = [&](std::string_view text) { lines.emplace_back(text); }});
  overfill(context);
  CHECK_EACH(lines, strings{"tickwheel: refused 1 wait(s): wheel_options::max_pending is 1"});
}

BOOST_AUTO_TEST_CASE(what_it_throws_costs_no_timer) {
  virtual_context context(
      {.max_pending = 1, .on_warning = [](std::string_view) { throw std::runtime_error("full"); }});
  CHECK_EACH(overfill(context), (codes{error::too_many_timers, ok}));
}

BOOST_AUTO_TEST_CASE(it_may_use_the_service) {
  std::string pending;
  virtual_context context({.max_pending = 1, .on_warning = [&](std::string_view /*text*/) {
                             pending = context.wheel.describe_pending();
                           }});
  overfill(context);
  BOOST_TEST(pending.starts_with("1 pending\n"));
}

BOOST_FIXTURE_TEST_CASE(options_may_be_a_temporary_under_co_await, virtual_context) {
  const auto captured = std::make_shared<int>();
  const auto on_warning = [captured](std::string_view /*text*/) {};
  const auto use = [](wheel_options /*options*/) -> awaitable<void> { co_return; };
  const auto pass_options = [&]() -> awaitable<void> { co_await use({.on_warning = on_warning}); };
  run(pass_options());
  BOOST_TEST(captured.use_count() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
