#include "echo/memory_stream.hpp"
#include "echo/rounds.hpp"
#include "support/heap.hpp"

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#endif

namespace bench {
namespace {

using timed = tickwheel::timed_stream<memory_stream>;

template <class Stream>
struct in_memory {
  explicit in_memory(asio::io_context& io) : stream(io) {}

  void send() { client.feed(sizeof(message)); }
  bool receive() { return client.take_written() == sizeof(message); }
  void hang_up() { client.cancel(); }

  Stream stream;
  memory_stream& client = tickwheel::detail::bottom_layer(stream);
};

figures echo_in_memory(std::size_t count) {
  return compare({serving<in_memory>("bare", count, bare<memory_stream>),
                  serving<in_memory>("watchdog", count, with_watchdog<memory_stream>),
                  serving<in_memory>("floor", count, with_floor<memory_stream>),
#if BOOST_VERSION >= 108600
                  serving<in_memory>("cancel_after", count, with_cancel_after<memory_stream>),
#endif
                  serving<in_memory>("timeout", count, with_timeout<memory_stream>),
                  serving<in_memory>("timed_stream", count, with_idle_limits<timed>),
                  serving<in_memory>("idle_reaper", count, with_reaper<memory_stream>)},
                 scaled(1000), 200);
}

template <class Stream>
double bytes_each(std::size_t count, session (*start)(Stream&, server&)) {
  const std::size_t before = heap_bytes();
  echo_server<in_memory<Stream>> running;
  for (std::size_t i = 0; i < count; ++i) running.connect(start);
  return per(heap_bytes() - before, count);
}

figures bytes(std::size_t count) {
  const double without = bytes_each(count, bare<memory_stream>);
  return {{"bare", without},
          {"timed_stream", bytes_each(count, with_idle_limits<timed>) - without}};
}

#if __has_include(<valgrind/callgrind.h>)

/// Has callgrind write a profile of the server's own work.
template <class Stream>
void profile(const std::string& name, std::size_t count, session (*start)(Stream&, server&)) {
  constexpr std::size_t turns = 20;
  echo_server<in_memory<Stream>> running;
  for (std::size_t i = 0; i < count; ++i) running.connect(start);
  for (std::size_t i = 0; i < turns; ++i) running.take_turn();
  CALLGRIND_START_INSTRUMENTATION;
  CALLGRIND_TOGGLE_COLLECT;
  CALLGRIND_ZERO_STATS;
  for (std::size_t i = 0; i < turns; ++i) {
    running.take_turn([](auto serve) {
      CALLGRIND_TOGGLE_COLLECT;
      serve();
      CALLGRIND_TOGGLE_COLLECT;
    });
  }
  const std::string label = "echo/instructions/" + std::to_string(count) + " " + name + " " +
                            std::to_string(turns * decltype(running)::in_flight);
  CALLGRIND_DUMP_STATS_AT(label.c_str());
  CALLGRIND_TOGGLE_COLLECT;
  CALLGRIND_STOP_INSTRUMENTATION;
}

figures instructions(std::size_t count) {
  profile("bare", count, bare<memory_stream>);
  profile("floor", count, with_floor<memory_stream>);
  profile("timeout", count, with_timeout<memory_stream>);
  profile("timed_stream", count, with_idle_limits<timed>);
  return {};
}

#endif

const suite registered([] {
#if __has_include(<valgrind/callgrind.h>)
  if (RUNNING_ON_VALGRIND != 0) return add("echo/instructions", 100, instructions, 1);
#endif
  for (const std::size_t count : {100UL, 10'000UL}) add("echo/memory", count, echo_in_memory, 3);
  add("echo/bytes", 100'000, bytes, 1);
});

}  // namespace
}  // namespace bench
