#include <tickwheel/detail/report/origin_table.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <bit>
#include <limits>
#include <new>
#include <vector>

namespace tickwheel::detail {
namespace {

constexpr std::size_t first_id = std::numeric_limits<std::underlying_type_t<tool>>::max() + 1;
constexpr std::size_t last_id = std::numeric_limits<std::underlying_type_t<origin_id>>::max();

}  // namespace

struct origin_table::known {
  struct origin_hash {
    std::size_t operator()(const origin& source) const noexcept {
      return boost::hash_value(std::pair(std::bit_cast<std::uint64_t>(source.called_at),
                                         std::bit_cast<std::uint64_t>(source.made_at)));
    }
  };

  boost::unordered_flat_map<origin, origin_id, origin_hash> ids;
  std::vector<origin> by_id;
};

origin_table::origin_table(bool tracking) : known_(tracking ? new known : nullptr) {}

origin_table::~origin_table() = default;

origin_id origin_table::look_up(const origin& source) noexcept {
  if (const auto found = known_->ids.find(source); found != known_->ids.end()) return found->second;
  const std::size_t next = first_id + known_->by_id.size();
  try {
    if (next <= last_id) {
      known_->by_id.push_back(source);
      return known_->ids[source] = static_cast<origin_id>(next);
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the wait matters more.
  }
  return static_cast<origin_id>(source.kind);
}

origin origin_table::at(origin_id id) const noexcept {
  const auto number = static_cast<std::size_t>(id);
  return number < first_id ? origin{static_cast<tool>(number)} : known_->by_id[number - first_id];
}

}  // namespace tickwheel::detail
