#include <tickwheel/detail/support/block_pool.hpp>

#include <tickwheel/detail/support/platform.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace tickwheel::detail {
namespace {

// So that a block spans no more cache lines than it has to.
constexpr std::size_t alignment_for(std::size_t size) noexcept {
  return std::min<std::size_t>(std::size_t{1} << std::countr_zero(size), 64);
}

template <std::size_t... Index>
std::array<slab_store, sizeof...(Index)> make_stores(
    memory_source& memory, std::index_sequence<Index...> /*each*/) noexcept {
  return {
      {{(Index + 1) * block_pool::unit, alignment_for((Index + 1) * block_pool::unit), memory}...}};
}

}  // namespace

block_pool::block_pool(memory_source& memory) noexcept
    : most_recent_(platform::can_poison() ? 0 : 1024),
      slabs_(make_stores(memory, std::make_index_sequence<most_units>())) {}

block_pool::block block_pool::take_from_slab(std::size_t units) {
  const block fresh = slabs_[units - 1].take();
  ++in_use_;
  platform::unpoison(fresh.memory, units * unit);
  return fresh;
}

void block_pool::give_to_slab(block spent, std::size_t units) noexcept {
  // All but the slab's link.
  platform::poison(static_cast<std::byte*>(spent.memory) + sizeof(void*),
                   (units * unit) - sizeof(void*));
  slabs_[units - 1].give_back(spent);
  for (std::size_t i = 0; i < most_units && in_use_ + few < recent_count_; ++i) {
    if (link* const first = recent_[i]) {
      recent_[i] = first->next;
      --recent_count_;
      slabs_[i].give_back({first, first->slab});
    }
  }
}

std::size_t block_pool::bytes() const noexcept {
  std::size_t sum = 0;
  for (const slab_store& each : slabs_) sum += each.bytes();
  return sum;
}

}  // namespace tickwheel::detail
