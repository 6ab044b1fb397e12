#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/platform.hpp>

#include <boost/assert.hpp>

namespace tickwheel::detail {

/// Links an object into a `list`. It can leave, or hand over its place, without knowing which.
struct list_node {
  list_node* next = nullptr;
  list_node* prev = nullptr;

  void link_before(list_node& position) noexcept {
    next = &position;
    prev = position.prev;
    prev->next = this;
    position.prev = this;
  }

  void unlink() const noexcept {
    prev->next = next;
    next->prev = prev;
  }

  void prefetch_neighbours() const noexcept {
    platform::prefetch(next);
    platform::prefetch(prev);
  }

  void replace(const list_node& other) noexcept {
    next = other.next;
    prev = other.prev;
    next->prev = prev->next = this;
  }
};

/// A circular intrusive list.
class list : public list_node, pinned {
 public:
  list() noexcept : list_node{this, this} {}

  [[nodiscard]] bool empty() const noexcept { return next == this; }
  void push_back(list_node& node) noexcept { node.link_before(*this); }

  template <class Node>
  [[nodiscard]] Node& front() const noexcept {
    BOOST_ASSERT(!empty());
    return static_cast<Node&>(*next);
  }

  /// Moves every node of `other` to the back.
  void take_all(list& other) noexcept {
    if (other.empty()) return;
    other.next->prev = prev;
    prev->next = other.next;
    other.prev->next = this;
    prev = other.prev;
    other.next = other.prev = &other;
  }
};

}  // namespace tickwheel::detail
