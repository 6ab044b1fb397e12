#pragma once

// A benchmark builds its population once, times several phases on it, and returns one figure for
// each. They become Google Benchmark counters; its own time column covers the set-up too.

#include <chrono>
#include <cstddef>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;
using time_point = steady::time_point;
using std::chrono::microseconds;

/// Nanoseconds per operation, unless the name gives another unit.
using figures = std::map<std::string, double>;

inline constexpr std::size_t million = 1'000'000;

/// Registers benchmarks before `main` runs.
struct suite {
  explicit suite(void (*add_all)()) { add_all(); }
};

/// Registers `name/size`. The report takes the median of the repetitions.
void add(const std::string& name, std::size_t size, std::function<figures(std::size_t)> body,
         int repetitions = 5);

/// Fails the benchmark unless its work really happened.
void check(bool holds, const char* expectation);

/// A count of operations or rounds, cut down in quick mode.
std::size_t scaled(std::size_t full);

double read_clock_ns(clockid_t clock);

/// What `read_clock_ns` itself adds to an interval of CPU time.
double clock_overhead_ns();

/// CPU time of the whole process, so that no peer can hide work on another thread.
template <class Work>
double cpu_ns(Work work) {
  const double start = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  work();
  return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start - clock_overhead_ns();
}

inline double to_ns(steady::duration span) {
  return std::chrono::duration<double, std::nano>(span).count();
}

template <class Total>
double per(Total total, std::size_t count) {
  return static_cast<double>(total) / static_cast<double>(count);
}

double quantile(std::vector<double> samples, double fraction);

}  // namespace bench
