#include <tickwheel/detail/support/slab_store.hpp>

#include <tickwheel/detail/support/platform.hpp>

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

}  // namespace

slab_store::~slab_store() {
  for (std::uint32_t i = 0; i < count_; ++i) {
    if (table_[i]->memory != nullptr) release(*table_[i]);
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
  if (--home.in_use == 0) {
    home.unlink();
    empty_.push_back(home);
  }
  while (bytes_ > always_kept + (4 * bytes_in_use_) && !empty_.empty()) {
    auto& unused = empty_.front<slab>();
    unused.unlink();
    release(unused);
    vacant_.push_back(unused);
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
  if (empty_.empty()) {
    if (vacant_.empty()) add_vacancy();
    auto& fresh = vacant_.front<slab>();
    const std::size_t bytes =
        std::max(std::clamp(bytes_, smallest_slab, largest_slab) / size_, std::size_t{1}) * size_;
    fresh.memory = static_cast<std::byte*>(memory_.allocate(bytes, alignment_));
    fresh.bytes = bytes;
    bytes_ += bytes;
  }
  auto& chosen = (empty_.empty() ? vacant_ : empty_).front<slab>();
  chosen.unlink();
  partial_.push_back(chosen);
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
  platform::unpoison(unused.memory, unused.bytes);
  // The heap keeps what is freed below a block that is still in use.
  platform::discard_pages(unused.memory, unused.carved);
  memory_.deallocate(std::exchange(unused.memory, nullptr), unused.bytes, alignment_);
  bytes_ -= unused.bytes;
  unused.first_free = nullptr;
  unused.carved = 0;
}

}  // namespace tickwheel::detail
