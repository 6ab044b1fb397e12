#include <tickwheel/detail/support/block_pool.hpp>

#include "support/dependencies.hpp"

#include <cstring>

#if defined(TICKWHEEL_TEST_SANITIZED)
#include <sanitizer/asan_interface.h>
#endif

BOOST_AUTO_TEST_SUITE(block_pool_tests)

namespace {

using tickwheel::detail::block_pool;
constexpr std::size_t megabyte = 1U << 20U;

struct pooling {
  struct loan {
    block_pool::block block;
    std::size_t units;
    unsigned char mark;
  };

  void fill_to(std::size_t count) {
    while (loans.size() < count) {
      const std::size_t units = 1 + (random() % block_pool::most_units);
      const loan made{pool.take(units), units, static_cast<unsigned char>(random())};
      std::memset(made.block.memory, made.mark, units * block_pool::unit);
      loans.push_back(made);
    }
  }

  /// Gives back the latest loans, and checks that no other has overlapped them.
  void drain_to(std::size_t count) {
    for (; loans.size() > count; loans.pop_back()) {
      const loan& last = loans.back();
      const auto* const bytes = static_cast<const unsigned char*>(last.block.memory);
      if (bytes[0] != last.mark || bytes[(last.units * block_pool::unit) - 1] != last.mark) {
        BOOST_FAIL("a block was overwritten");
      }
      pool.give_back(last.block, last.units);
    }
  }

  block_pool pool;
  std::vector<loan> loans;
  std::mt19937 random{1};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(shrinks_once_far_below_its_peak, pooling) {
  fill_to(400'000);
  const std::size_t peak = pool.bytes();
  drain_to(200'000);
  BOOST_TEST(pool.bytes() == peak);
  drain_to(4000);
  BOOST_TEST(pool.bytes() < peak / 4);
}

BOOST_FIXTURE_TEST_CASE(keeps_little_when_empty_whatever_the_order, pooling) {
  for (int spike = 0; spike < 2; ++spike) {
    fill_to(200'000);
    std::ranges::shuffle(loans, random);
    drain_to(0);
    BOOST_TEST(pool.bytes() < block_pool::most_units * megabyte);
  }
}

BOOST_AUTO_TEST_CASE(a_large_store_takes_few_blocks_and_returns_all_but_its_first) {
  namespace detail = tickwheel::detail;
  struct counting final : detail::memory_source {
    void* allocate(std::size_t size, std::size_t alignment) override {
      ++blocks;
      bytes += size;
      return memory_source::allocate(size, alignment);
    }
    void deallocate(void* block, std::size_t size, std::size_t alignment) noexcept override {
      bytes -= size;
      memory_source::deallocate(block, size, alignment);
    }

    std::size_t blocks = 0;
    std::size_t bytes = 0;
  } source;
  {
    detail::slab_store store(6000, 8, source);
    std::vector<detail::slab_store::cell> cells(10'000);
    for (int spike = 0; spike < 2; ++spike) {
      source.blocks = 0;
      for (auto& cell : cells) cell = store.take();
      if (detail::platform::discardable_page() != 0) BOOST_TEST(source.blocks < 120U);
      std::ranges::shuffle(cells, std::mt19937(1));
      for (const auto& cell : cells) store.give_back(cell);
      BOOST_TEST(source.bytes <= megabyte / 2);
    }
    for (auto& cell : cells) cell = store.take();
  }
  BOOST_TEST(source.bytes == 0U);
}

#if defined(TICKWHEEL_TEST_SANITIZED)
BOOST_FIXTURE_TEST_CASE(a_free_block_is_poisoned, pooling) {
  const block_pool::block block = pool.take(1);
  const char* const inside = static_cast<const char*>(block.memory) + sizeof(void*);
  BOOST_TEST(__asan_address_is_poisoned(inside) == 0);
  pool.give_back(block, 1);
  BOOST_TEST(__asan_address_is_poisoned(inside) != 0);
}
#endif

BOOST_AUTO_TEST_SUITE_END()
