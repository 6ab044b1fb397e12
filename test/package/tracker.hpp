#pragma once

// For BOOST_ASIO_CUSTOM_HANDLER_TRACKING. It makes each of Asio's operations larger than the
// built-in tracker does, and aborts if one completes that was never announced.

#include <array>
#include <cstdlib>

namespace tracker {

struct record {
  const char* object = nullptr;
  const char* action = nullptr;
  std::array<void*, 6> room_for_a_backtrace{};
};

template <class Context, class Handle>
void created(Context& /*context*/, record& op, const char* object, const void* /*address*/,
             Handle /*handle*/, const char* operation) {
  op.object = object;
  op.action = operation;
}

inline void completed(const record& op) {
  if (op.object == nullptr || op.action == nullptr) std::abort();
}

}  // namespace tracker

#define BOOST_ASIO_INHERIT_TRACKED_HANDLER : public ::tracker::record
#define BOOST_ASIO_ALSO_INHERIT_TRACKED_HANDLER , public ::tracker::record
#define BOOST_ASIO_HANDLER_CREATION(arguments) ::tracker::created arguments
#define BOOST_ASIO_HANDLER_COMPLETION(arguments) ::tracker::completed arguments

#define BOOST_ASIO_HANDLER_TRACKING_INIT void()
#define BOOST_ASIO_HANDLER_LOCATION(arguments) void()
#define BOOST_ASIO_HANDLER_INVOCATION_BEGIN(arguments) void()
#define BOOST_ASIO_HANDLER_INVOCATION_END void()
#define BOOST_ASIO_HANDLER_OPERATION(arguments) void()
#define BOOST_ASIO_HANDLER_REACTOR_REGISTRATION(arguments) void()
#define BOOST_ASIO_HANDLER_REACTOR_DEREGISTRATION(arguments) void()
#define BOOST_ASIO_HANDLER_REACTOR_EVENTS(arguments) void()
#define BOOST_ASIO_HANDLER_REACTOR_OPERATION(arguments) void()
#define BOOST_ASIO_HANDLER_REACTOR_READ_EVENT 1
#define BOOST_ASIO_HANDLER_REACTOR_WRITE_EVENT 2
#define BOOST_ASIO_HANDLER_REACTOR_ERROR_EVENT 4
