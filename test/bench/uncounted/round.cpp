// Compiled against the copy, whose namespace a macro renames.

#include "uncounted/round.hpp"

#include "support/asio_loop.hpp"
#include "timers/instructions.hpp"

namespace bench {
namespace {

const suite registered([] { add_instructions<asio_loop<wheel_timer>>("uncounted", {million}); });

}  // namespace

figures uncounted_short_life(std::size_t count) {
  return short_life<asio_loop<wheel_timer>>(count);
}

}  // namespace bench
