#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>

#include "support/fixture.hpp"

#include <atomic>
#include <limits>

BOOST_AUTO_TEST_SUITE(clamped_duration_tests)

using std::chrono::duration;
using std::chrono::hours;

constexpr std::int64_t most = nanoseconds::max().count();
constexpr std::int64_t least = nanoseconds::min().count();

BOOST_AUTO_TEST_CASE(ordinary_values_convert_exactly) {
  BOOST_TEST(clamped_duration(1500ms).count() == 1'500'000'000);
  BOOST_TEST(clamped_duration(-2h).count() == -7'200'000'000'000);
  BOOST_TEST(clamped_duration(1.5min).count() == 90'000'000'000);
  BOOST_TEST(clamped_duration(nanoseconds::max()).count() == most);
}

BOOST_AUTO_TEST_CASE(extremes_saturate) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  BOOST_TEST(clamped_duration(hours::max()).count() == most);
  BOOST_TEST(clamped_duration(hours::min()).count() == least);
  BOOST_TEST(clamped_duration(duration<std::uint64_t, std::nano>::max()).count() == most);
  BOOST_TEST(clamped_duration(duration<double>(infinity)).count() == most);
  BOOST_TEST(clamped_duration(duration<float>::min()).count() == least);
  using coarse_time = std::chrono::time_point<steady_clock, hours>;
  BOOST_CHECK(clamped_time_point(coarse_time::max()) == steady_clock::time_point::max());
}

BOOST_AUTO_TEST_CASE(fractions_round_up) {
  BOOST_TEST(clamped_duration(duration<int, std::pico>(1)).count() == 1);
  BOOST_TEST(clamped_duration(duration<int, std::ratio<1, 3>>(1)).count() == 333'333'334);
}

BOOST_AUTO_TEST_CASE(whatever_converts_to_the_plain_type_converts) {
  struct setting {
    operator nanoseconds() { return ++reads * 1ms; }
    int reads = 0;
  };
  setting changing;
  const std::atomic<nanoseconds> delay(3ms);
  const std::atomic<steady_clock::time_point> when(steady_clock::time_point(4ms));
  const auto count = [](clamped_duration value) { return value.count(); };
  const auto since = [](clamped_time_point value) { return value.time_since_epoch().count(); };
  BOOST_TEST(count(changing) == 1'000'000);
  BOOST_TEST(count(delay) == 3'000'000);
  BOOST_TEST(since(when) == 4'000'000);
  static_assert(!std::convertible_to<decltype(delay)&, clamped_time_point>);
  static_assert(!std::convertible_to<decltype(when)&, clamped_duration>);
  static_assert(!std::convertible_to<std::chrono::system_clock::time_point, clamped_time_point>);
}

BOOST_AUTO_TEST_CASE(a_class_derived_from_a_duration_saturates_too) {
  struct long_time : hours {};
  long_time value{hours::max()};
  BOOST_TEST(clamped_duration(value).count() == most);
}

BOOST_AUTO_TEST_CASE(nan_is_refused) {
  const duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  CHECK_THROWS_WITH(static_cast<void>(clamped_duration(nan)), std::invalid_argument, "NaN");
}

BOOST_AUTO_TEST_CASE(time_arithmetic_saturates) {
  using time_point = steady_clock::time_point;
  const time_point late(nanoseconds(most - 5));
  BOOST_CHECK(detail::later_by(late, 6ns) == time_point::max());
  BOOST_CHECK(detail::later_by(time_point(-1s), nanoseconds::min()) == time_point::min());
  BOOST_TEST(detail::between(late, time_point::min()).count() == least);
  BOOST_TEST(detail::between(time_point(-1s), late).count() == most);
}

BOOST_AUTO_TEST_SUITE_END()
