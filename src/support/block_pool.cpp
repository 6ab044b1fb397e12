#include <tickwheel/detail/support/block_pool.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {

block_pool::~block_pool() {
  while (slabs_ != nullptr) {
    ::operator delete(std::exchange(slabs_, slabs_->next), std::align_val_t{line});
  }
}

void block_pool::grow(std::size_t lines) {
  constexpr std::size_t largest_slab = std::size_t{64} * 1024;
  auto* const slab = static_cast<std::byte*>(::operator new(slab_size_, std::align_val_t{line}));
  slabs_ = new (slab) link{slabs_};
  // Back to front, so that blocks are handed out in the order of their addresses.
  const std::size_t size = lines * line;
  for (std::size_t end = slab_size_; end >= line + size; end -= size) {
    give_back(slab + (end - size), lines);
  }
  slab_size_ = std::min(2 * slab_size_, largest_slab);
}

}  // namespace tickwheel::detail
