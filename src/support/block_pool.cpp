#include <tickwheel/detail/support/block_pool.hpp>

#include <tickwheel/detail/support/platform.hpp>

namespace tickwheel::detail {

block_pool::block_pool(memory_source& memory) noexcept
    : most_recent_(platform::can_poison() ? 0 : 1024),
      slabs_{{{line, line, memory},
              {2 * line, line, memory},
              {3 * line, line, memory},
              {4 * line, line, memory}}} {}

block_pool::block block_pool::take_from_slab(std::size_t lines) {
  const block fresh = slabs_[lines - 1].take();
  ++in_use_;
  platform::unpoison(fresh.memory, lines * line);
  return fresh;
}

void block_pool::give_to_slab(block spent, std::size_t lines) noexcept {
  // All but the slab's link.
  platform::poison(static_cast<std::byte*>(spent.memory) + sizeof(void*),
                   (lines * line) - sizeof(void*));
  slabs_[lines - 1].give_back(spent);
  for (std::size_t i = 0; i < most_lines && in_use_ + few < recent_count_; ++i) {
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
