#include "support/harness.hpp"

#include "support/heap.hpp"

#include <benchmark/benchmark.h>
#include <boost/version.hpp>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

bool any_failed = false;

bool quick() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  static const bool set = std::getenv("TICKWHEEL_BENCH_QUICK") != nullptr;
  return set;
}

}  // namespace

void add(const std::string& name, std::size_t size, std::function<figures(std::size_t)> body,
         int repetitions) {
  const bool huge = size > million;
  if (huge && quick()) return;
  const auto run = [size, body = std::move(body)](benchmark::State& state) {
    tidy_heap();
    while (state.KeepRunning()) {
      try {
        for (const auto& [figure, value] : body(size)) state.counters[figure] = value;
      } catch (const std::exception& failure) {
        any_failed = true;
        state.SkipWithError(failure.what());
      }
    }
  };
  benchmark::RegisterBenchmark((name + "/" + std::to_string(size)).c_str(), run)
      ->Iterations(1)
      ->Repetitions(huge || quick() ? 1 : repetitions)
      ->Unit(benchmark::kMillisecond);
}

void check(bool holds, const char* expectation) {
  if (!holds) throw std::runtime_error(std::string("expected that ") + expectation);
}

std::size_t scaled(std::size_t full) { return quick() ? (full + 4) / 5 : full; }

double read_clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return to_ns(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

double clock_overhead_ns() {
  static const double overhead = [] {
    std::vector<double> samples(101);
    for (double& sample : samples) {
      const double start = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
      sample = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
    }
    return quantile(samples, 0.5);
  }();
  return overhead;
}

double quantile(std::vector<double> samples, double fraction) {
  check(!samples.empty(), "there are samples");
  std::ranges::sort(samples);
  const auto rank = static_cast<std::size_t>(fraction * static_cast<double>(samples.size()));
  return samples[std::min(rank, samples.size() - 1)];
}

}  // namespace bench

int main(int argc, char** argv) {
  // Until a process has had a second thread, glibc leaves the atomics out of its locks.
  std::thread([] {}).join();
  bench::clock_overhead_ns();

  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;
  benchmark::AddCustomContext("boost", BOOST_LIB_VERSION);
  benchmark::AddCustomContext("compiler", TICKWHEEL_BENCH_COMPILER);
  benchmark::AddCustomContext("mode", bench::quick() ? "quick" : "full");
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return bench::any_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
