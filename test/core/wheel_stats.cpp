#include <tickwheel/async_sleep.hpp>
#include <tickwheel/to_prometheus.hpp>
#include <tickwheel/wheel_stats.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/log_capture.hpp"

BOOST_AUTO_TEST_SUITE(wheel_stats_tests)

namespace {

struct observed : log_capture, virtual_context {
  observed() : virtual_context({.max_pending = 3, .logger = logger, .late_warning = 50ms}) {}

  void fire_late(nanoseconds lateness) {
    wheel_timer timer(io, 10ms);
    timer.async_wait(note(results));
    advance(10ms + lateness);
  }

  codes results;
};

bool has_line(const std::string& page, const std::string& line) {
  return page.find('\n' + line + '\n') != std::string::npos;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(counts_what_happened, observed) {
  wheel_timer soon(io, 5s);
  wheel_timer late(io, 1h);
  soon.async_wait(note(results));
  for (int i = 0; i < 4; ++i) late.async_wait(note(results));
  BOOST_TEST(pending() == 3U);
  late.cancel();
  run();
  const error_code refused = error::too_many_timers;
  CHECK_EACH(results, (codes{refused, refused, aborted, aborted, ok}));
  const wheel_stats stats = wheel.stats();
  BOOST_TEST(stats.pending == 0U);
  BOOST_TEST(stats.peak == 3U);
  BOOST_TEST(stats.fired == 1U);
  BOOST_TEST(stats.cancelled == 2U);
  BOOST_TEST(stats.refused == 2U);
  BOOST_TEST(stats.wakeups == 2U);
  BOOST_TEST(stats.cascade_moves == 1U);
  CHECK_EACH(lines(),
             strings{"warning tickwheel: refused 2 wait(s): wheel_options::max_pending is 3"});
}

BOOST_FIXTURE_TEST_CASE(percentiles_bound_the_lateness, observed) {
  BOOST_CHECK(wheel.stats().lateness.percentile(99) == 0s);
  for (int i = 1; i <= 100; ++i) fire_late(i * 1ms);
  const lateness_histogram lateness = wheel.stats().lateness;
  BOOST_TEST(lateness.count() == 100U);
  BOOST_CHECK(lateness.max() == 100ms);
  BOOST_TEST(lateness.sum().count() == 5.05, boost::test_tools::tolerance(1e-9));
  BOOST_TEST(lateness.count_within(32768us) == 32U);
  for (int p = 1; p <= 100; ++p) {
    BOOST_CHECK(lateness.percentile(p) >= p * 1ms && lateness.percentile(p) <= p * 1250us);
  }
  CHECK_THROWS_WITH(std::ignore = lateness.percentile(101), std::invalid_argument, "is 101");
}

BOOST_FIXTURE_TEST_CASE(a_deadline_that_had_passed_is_not_late, observed) {
  wheel_timer timer(io, steady_clock::time_point::min());
  timer.async_wait(note(results));
  run();
  BOOST_TEST(wheel.stats().fired == 1U);
  BOOST_CHECK(wheel.stats().lateness.max() == 0s);
  BOOST_TEST(lines().empty());
}

BOOST_FIXTURE_TEST_CASE(lateness_warnings_are_rate_limited, observed) {
  fire_late(50ms);
  BOOST_TEST(lines().empty());
  fire_late(60ms);
  fire_late(2s);
  BOOST_TEST(lines().size() == 1U);
  // What was held back needs no further warning to bring it out.
  advance(10s);
  BOOST_TEST_REQUIRE(lines().size() == 2U);
  BOOST_TEST(
      lines()[1] ==
      "warning tickwheel: 1 timer(s) ran more than 50 ms late, the worst by 2 s; is a handler "
      "blocking?");
}

BOOST_AUTO_TEST_CASE(warnings_that_are_held_back_keep_nothing_running_and_are_logged_at_the_end) {
  strings warnings;
  {
    asio::io_context io;
    asio::make_service<wheel_timer_service>(
        io, wheel_options{.max_pending = 1, .on_warning = [&](std::string_view text) {
                            warnings.emplace_back(text);
                          }});
    for (const int waits : {2, 3}) {
      for (int i = 0; i < waits; ++i) async_sleep(io, 0s, asio::detached);
      io.restart();
      io.run();
      BOOST_TEST(warnings.size() == 1U);
    }
  }
  BOOST_TEST_REQUIRE(warnings.size() == 2U);
  BOOST_TEST(warnings[1].find("refused 2 wait(s)") != std::string::npos);
}

BOOST_FIXTURE_TEST_CASE(renders_prometheus_text, observed) {
  fire_late(1ms);
  fire_late(3ms);
  const std::string page = to_prometheus(wheel.stats());
  for (const char* line : {"# TYPE tickwheel_fired_total counter", "tickwheel_fired_total 2",
                           "# TYPE tickwheel_pending gauge", "tickwheel_pending_peak 1",
                           R"(tickwheel_lateness_seconds_bucket{le="0.000512"} 0)",
                           R"(tickwheel_lateness_seconds_bucket{le="0.001024"} 1)",
                           R"(tickwheel_lateness_seconds_bucket{le="+Inf"} 2)",
                           "tickwheel_lateness_seconds_sum 0.004000"}) {
    BOOST_TEST(has_line(page, line), line);
  }
}

BOOST_AUTO_TEST_CASE(labels_stay_text) {
  const std::vector<std::pair<wheel_stats, metric_labels>> services{
      {{}, {{"pool", "a\"} 1\n\\{}"}}}, {{}, {{"pool", "b"}}}};
  BOOST_TEST(has_line(to_prometheus(services), R"(tickwheel_pending{pool="a\"} 1\n\\{}"} 0)"
                                               "\n"
                                               R"(tickwheel_pending{pool="b"} 0)"));
  for (const char* name : {"", "1a", "a b", "le", "__a"}) {
    CHECK_THROWS_WITH(to_prometheus({}, {{name, "x"}}), std::invalid_argument, "label name");
  }
  CHECK_THROWS_WITH(to_prometheus({}, {{"a", "1"}, {"a", "2"}}), std::invalid_argument, "once");
}

BOOST_AUTO_TEST_CASE(a_label_is_rendered_as_utf8) {
  for (const std::string good : {"na\xc3\xafve", "\xe2\x82\xac", "\xf4\x8f\xbf\xbf"}) {
    BOOST_TEST(
        has_line(to_prometheus({}, {{"a", good}}), "tickwheel_pending{a=\"" + good + "\"} 0"));
  }
  // Latin-1, cut short, a stray continuation, overlong, a surrogate, past the last code point, and
  // a quote where a continuation should be. Each # is one replacement character.
  for (const auto& [bad, mended] : std::map<std::string, std::string>{{"na\xefve", "na#ve"},
                                                                      {"\xe2\x82", "#"},
                                                                      {"\x80", "#"},
                                                                      {"\xc0\xaf", "##"},
                                                                      {"\xe0\x9f\xbf", "###"},
                                                                      {"\xf0\x8f\xbf\xbf", "####"},
                                                                      {"\xed\xa0\x80", "###"},
                                                                      {"\xf4\x90\x80\x80", "####"},
                                                                      {"\xc3\"", "#\\\""}}) {
    std::string value;
    for (const char c : mended) value += c == '#' ? "\xef\xbf\xbd" : std::string(1, c);
    BOOST_TEST(
        has_line(to_prometheus({}, {{"a", bad}}), "tickwheel_pending{a=\"" + value + "\"} 0"));
  }
}

BOOST_AUTO_TEST_CASE(labels_that_are_mended_alike_are_the_same) {
  const std::vector<std::pair<wheel_stats, metric_labels>> services{{{}, {{"a", "\xfe"}}},
                                                                    {{}, {{"a", "\xff"}}}};
  CHECK_THROWS_WITH(to_prometheus(services), std::invalid_argument, "two services have");
}

BOOST_AUTO_TEST_CASE(services_need_different_labels) {
  const metric_labels first{{"a", "1"}, {"b", "2"}};
  for (const metric_labels& same :
       {first, {{"b", "2"}, {"a", "1"}}, {{"a", "1"}, {"b", "2"}, {"c", ""}}}) {
    const std::vector<std::pair<wheel_stats, metric_labels>> services{{{}, first}, {{}, same}};
    CHECK_THROWS_WITH(to_prometheus(services), std::invalid_argument, "two services have");
  }
}

BOOST_FIXTURE_TEST_CASE(a_histogram_bound_saturates, observed) {
  fire_late(1h);
  BOOST_TEST(wheel.stats().lateness.count_within(std::chrono::hours(5'124'096)) == 1U);
}

BOOST_FIXTURE_TEST_CASE(subtracting_snapshots_leaves_what_happened_between_them, observed) {
  const auto snapshot = [&] { return wheel.stats().lateness; };
  for (int i = 0; i < 2000; ++i) fire_late(0s);
  const lateness_histogram healthy = snapshot();
  fire_late(500ms);
  const lateness_histogram stalled = snapshot();
  BOOST_CHECK(stalled.percentile(99.9) == 1us);
  BOOST_TEST((stalled - healthy).count() == 1U);
  BOOST_CHECK((stalled - healthy).percentile(99.9) == 500ms);
  BOOST_CHECK((stalled - healthy).sum() == 500ms);

  fire_late(0s);
  BOOST_CHECK((snapshot() - stalled).max() == 0s);
  fire_late(10ms);
  BOOST_CHECK((snapshot() - stalled).max() == 10'240us);
  BOOST_TEST((snapshot() - stalled).count_within(1ms) == 1U);
  BOOST_TEST((stalled - stalled).count() == 0U);
  CHECK_THROWS_WITH(static_cast<void>(healthy - stalled), std::invalid_argument,
                    "earlier snapshot");
}

BOOST_AUTO_TEST_SUITE_END()
