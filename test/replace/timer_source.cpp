// Source that Asio's own timer accepts. test/compatibility/run compiles this without the
// replacement too, which shows that it does.

#include "support/dependencies.hpp"

#include <atomic>

BOOST_AUTO_TEST_SUITE(timer_source_tests)

namespace {

namespace net = TICKWHEEL_ASIO_NAMESPACE;
using error_code = TICKWHEEL_SYSTEM_NAMESPACE::error_code;
using net::steady_timer;
using std::chrono::hours;
using delay = steady_timer::duration;
using moment = steady_timer::time_point;

constexpr moment noon(hours(12));
constexpr moment evening(hours(18));

template <class T>
struct setting {
  operator T() const { return value; }
  T value;
};

bool is_an_hour_away(const steady_timer& timer, moment before) {
  return timer.expiry() >= before + hours(1) &&
         timer.expiry() <= steady_timer::clock_type::now() + hours(1);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_time_may_be_anything_that_converts_to_one) {
  net::io_context io;
  steady_timer timer(io, setting<moment>{noon});
  BOOST_CHECK(timer.expiry() == noon);
  std::atomic<moment> shared(evening);
  timer.expires_at(shared);
  BOOST_CHECK(timer.expiry() == evening);
  timer.expires_at(std::cref(noon));
  BOOST_CHECK(timer.expiry() == noon);
  timer.expires_at({});
  BOOST_CHECK(timer.expiry() == moment());
  BOOST_CHECK(steady_timer(io.get_executor(), shared).expiry() == evening);
}

BOOST_AUTO_TEST_CASE(a_delay_may_be_anything_that_converts_to_one) {
  net::io_context io;
  const moment before = steady_timer::clock_type::now();
  const std::atomic<delay> shared(hours(1));
  BOOST_TEST(is_an_hour_away(steady_timer(io, setting<delay>{hours(1)}), before));
  BOOST_TEST(is_an_hour_away(steady_timer(io.get_executor(), shared), before));
  steady_timer timer(io);
  timer.expires_after(shared);
  BOOST_TEST(is_an_hour_away(timer, before));
}

BOOST_AUTO_TEST_CASE(a_timer_is_assigned_from_braces_and_from_other_executors) {
  net::io_context io;
  steady_timer timer(io);
  timer = {io.get_executor(), noon};
  BOOST_CHECK(timer.expiry() == noon);
  using concrete = steady_timer::rebind_executor<net::io_context::executor_type>::other;
  timer = concrete(io, evening);
  BOOST_CHECK(timer.expiry() == evening);
  steady_timer other = concrete(io, noon);
  std::swap(timer, other);
  BOOST_CHECK(timer.expiry() == noon && other.expiry() == evening);
}

BOOST_AUTO_TEST_CASE(a_derived_class_sees_its_own_names) {
  using base = steady_timer;
  struct session : base {
    explicit session(net::io_context& io) : base(io, moment()) {}
    error_code result = net::error::eof;
  };
  net::io_context io;
  session timer(io);
  timer.wait(timer.result);
  BOOST_TEST(!timer.result);
}

// Otherwise they have deprecated overloads.
#if defined(TICKWHEEL_ASIO_NO_DEPRECATED)
BOOST_AUTO_TEST_CASE(members_have_addresses) {
  net::io_context io;
  steady_timer timer(io);
  std::invoke(&steady_timer::expires_at, timer, moment::max());
  for (int i = 0; i < 3; ++i) timer.async_wait(net::detached);
  BOOST_TEST(std::invoke(&steady_timer::cancel_one, timer) == 1U);
  BOOST_TEST(std::mem_fn(&steady_timer::cancel)(timer) == 2U);
  BOOST_CHECK(std::invoke(&steady_timer::expiry, timer) == moment::max());
}
#endif

BOOST_AUTO_TEST_SUITE_END()
