#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/limit/limit.hpp>

#include TICKWHEEL_ASIO_HEADER(dispatch.hpp)
#include <boost/smart_ptr/intrusive_ptr.hpp>

namespace tickwheel::detail {

/// The function that takes a limit to its executor. It has no associated allocator, because the
/// operation's own may be in use on another thread.
struct limit_visit {
  void operator()() const { target->arrive(what); }

  boost::intrusive_ptr<limit> target;
  limit::visit_info what;
};

/// Makes `target` act on `ex`, at once if that is free.
template <executor Executor>
void dispatch_visit(const Executor& ex, limit& target, const limit::visit_info& what) {
  asio::dispatch(ex, limit_visit{&target, what});
}

}  // namespace tickwheel::detail
