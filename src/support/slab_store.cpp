#include <tickwheel/detail/support/slab_store.hpp>

#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

namespace tickwheel::detail {
namespace {

constexpr std::size_t smallest_slab = 512;
constexpr std::size_t largest_slab = std::size_t{64} * 1024;
constexpr std::size_t always_kept = std::size_t{512} * 1024;
constexpr std::size_t largest_extent = 64;  // Slabs.

std::size_t round_up(std::size_t bytes, std::size_t unit) noexcept {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

slab_store::~slab_store() {
  for (std::uint32_t i = 0; i < count_; ++i) {
    if (table_[i]->first_in_extent == table_[i].get()) free_extent(*table_[i]);
  }
}

slab_store::cell slab_store::take() {
  if (partial_.empty()) [[unlikely]] {
    add_slab();
  }
  auto& source = partial_.front<slab>();
  void* memory = source.first_free;
  if (memory == nullptr) {
    memory = source.memory + std::exchange(source.carved, source.carved + size_);
  } else {
    std::memcpy(static_cast<void*>(&source.first_free), memory, sizeof(void*));
  }
  ++source.in_use;
  bytes_in_use_ += size_;
  if (source.full()) source.unlink();
  return {memory, source.number};
}

void slab_store::give_back(cell spent) noexcept {
  slab& home = *table_[spent.slab];
  if (home.full()) partial_.push_back(home);
  std::memcpy(spent.memory, static_cast<const void*>(&home.first_free), sizeof(void*));
  home.first_free = spent.memory;
  bytes_in_use_ -= size_;
  if (--home.in_use == 0 && !home.kept) {
    home.unlink();
    empty_.push_back(home);
  }
  while (bytes_ > always_kept + (4 * bytes_in_use_) && !empty_.empty()) {
    release(empty_.front<slab>());
  }
}

bool slab_store::has(cell wanted) const noexcept {
  if (wanted.slab >= count_) return false;
  const slab& home = *table_[wanted.slab];
  const std::uintptr_t offset =
      std::bit_cast<std::uintptr_t>(wanted.memory) - std::bit_cast<std::uintptr_t>(home.memory);
  return offset < home.carved && offset % size_ == 0;
}

void slab_store::add_slab() {
  if (empty_.empty() && discarded_.empty()) add_extent();
  auto& chosen = (empty_.empty() ? discarded_ : empty_).front<slab>();
  if (empty_.empty()) {
    platform::populate_pages(chosen.memory, chosen.bytes);
    bytes_ += chosen.bytes;
    chosen.kept = bytes_ <= always_kept;
    ++chosen.first_in_extent->resident_in_extent;
  }
  chosen.unlink();
  partial_.push_back(chosen);
}

// Slabs that share an extent must not share a page.
std::size_t slab_store::alignment_of_extent(std::size_t slabs) const noexcept {
  return slabs == 1 ? alignment_ : std::max(alignment_, platform::discardable_page());
}

void slab_store::add_extent() {
  const std::size_t bytes =
      std::max(std::clamp(bytes_, smallest_slab, largest_slab) / size_, std::size_t{1}) * size_;
  const std::size_t most = platform::discardable_page() == 0 ? 1 : largest_extent;
  const std::size_t slabs = std::clamp<std::size_t>(bytes_ / 16 / bytes, 1, most);
  const std::size_t alignment = alignment_of_extent(slabs);
  const std::size_t stride = round_up(bytes, alignment);

  list chosen;
  const scope_exit if_unused([&] { vacant_.take_all(chosen); });
  for (std::size_t i = 0; i < slabs; ++i) {
    if (vacant_.empty()) add_vacancy();
    auto& next = vacant_.front<slab>();
    next.unlink();
    chosen.push_back(next);
  }
  auto* memory = static_cast<std::byte*>(memory_.allocate(slabs * stride, alignment));
  for (list_node* at = chosen.next; at != &chosen; at = at->next, memory += stride) {
    auto& each = static_cast<slab&>(*at);
    each.memory = memory;
    each.bytes = bytes;
    each.first_in_extent = &chosen.front<slab>();
    each.next_in_extent = at->next == &chosen ? nullptr : static_cast<slab*>(at->next);
  }
  discarded_.take_all(chosen);
}

void slab_store::add_vacancy() {
  auto made = std::make_unique<slab>();
  // The table's size is the next power of two.
  if (count_ == 0 || std::has_single_bit(count_)) {
    auto larger = make_heap_array<std::unique_ptr<slab>>(std::max(1U, 2 * count_));
    std::move(table_.get(), table_.get() + count_, larger.get());
    table_ = std::move(larger);
  }
  made->number = count_;
  vacant_.push_back(*made);
  table_[count_++] = std::move(made);
}

void slab_store::release(slab& unused) noexcept {
  slab& first = *unused.first_in_extent;
  const std::size_t alignment = alignment_of_extent(first.next_in_extent == nullptr ? 1 : 2);
  platform::unpoison(unused.memory, unused.bytes);
  platform::discard_pages(unused.memory, round_up(unused.bytes, alignment));
  bytes_ -= unused.bytes;
  unused.first_free = nullptr;
  unused.carved = 0;
  unused.unlink();
  discarded_.push_back(unused);
  if (--first.resident_in_extent != 0) return;
  for (slab* each = &first; each != nullptr; each = each->next_in_extent) {
    each->unlink();
    vacant_.push_back(*each);
  }
  free_extent(first);
}

void slab_store::free_extent(slab& first) noexcept {
  std::size_t slabs = 0;
  for (slab* each = &first; each != nullptr; each = each->next_in_extent) {
    each->first_in_extent = nullptr;
    ++slabs;
  }
  const std::size_t alignment = alignment_of_extent(slabs);
  const std::size_t bytes = slabs * round_up(first.bytes, alignment);
  if (first.resident_in_extent != 0) {
    platform::unpoison(first.memory, bytes);
    platform::discard_pages(first.memory, bytes);
  }
  memory_.deallocate(first.memory, bytes, alignment);
}

}  // namespace tickwheel::detail
