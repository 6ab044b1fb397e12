#pragma once

#include <tickwheel/detail/report/origin.hpp>

#include <memory>

namespace tickwheel::detail {

/// Gives each origin its id. Unless it is `tracking`, it keeps only the kind of tool. No lock.
class origin_table {
 public:
  explicit origin_table(bool tracking);
  ~origin_table();

  /// Keeps only the kind, too, once it is out of ids or of memory.
  [[nodiscard]] origin_id id_of(const origin& source) noexcept {
    return known_ ? look_up(source) : static_cast<origin_id>(source.kind);
  }

  [[nodiscard]] origin at(origin_id id) const noexcept;

 private:
  struct known;

  origin_id look_up(const origin& source) noexcept;

  std::unique_ptr<known> known_;
};

}  // namespace tickwheel::detail
