// A Beast keep-alive server on timed_stream, on one thread. Waiting for a request and reading its
// header each have a time limit. Bodies and responses have a minimum rate.

#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/timed_stream.hpp>
#include <tickwheel/to_prometheus.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <set>

using namespace example;
using namespace std::chrono_literals;
namespace beast = boost::beast;
namespace http = beast::http;
using boost::system::error_code;
using std::chrono::nanoseconds;

namespace {

using stream_type = tickwheel::timed_stream<tcp::socket>;
using parser_type = http::request_parser<http::string_body>;
using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

constexpr std::size_t largest_body = 1'048'576;
constexpr std::size_t read_size = 4096;

struct settings {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 8080;
  nanoseconds idle = 1min;
  nanoseconds header = 10s;
  nanoseconds body = 2h;
  std::uint32_t rate = 240;
  nanoseconds grace = 5s;
};

response reply(http::status status, std::string body, const char* type = "text/plain") {
  response out(status, 11, std::move(body));
  out.set(http::field::content_type, type);
  out.set("X-Content-Type-Options", "nosniff");
  out.prepare_payload();
  return out;
}

response refusal(http::status status) {
  return reply(status, join(http::obsolete_reason(status), '\n'));
}

response allow_only(const char* methods) {
  response out = refusal(http::status::method_not_allowed);
  out.set(http::field::allow, methods);
  return out;
}

// [metrics]
response metrics(const tickwheel::wheel_timer_service& wheel) {
  return reply(http::status::ok, tickwheel::to_prometheus(wheel.stats(), {{"server", "http"}}),
               "text/plain; version=0.0.4");
}
// [/metrics]

response route(request& in, const tickwheel::wheel_timer_service& wheel) {
  const auto path = in.target().substr(0, in.target().find('?'));
  if (path == "/echo") {
    if (in.method() != http::verb::post) return allow_only("POST");
    return reply(http::status::ok, std::move(in.body()), "application/octet-stream");
  }
  if (path != "/" && path != "/metrics") return refusal(http::status::not_found);
  if (in.method() != http::verb::get && in.method() != http::verb::head) {
    return allow_only("GET, HEAD");
  }
  return path == "/" ? reply(http::status::ok, "Hello from tickwheel\n") : metrics(wheel);
}

http::status status_for(error_code ec) {
  if (ec == boost::system::errc::timed_out) return http::status::request_timeout;
  if (ec == http::error::header_limit) return http::status::request_header_fields_too_large;
  if (ec == http::error::body_limit) return http::status::payload_too_large;
  return http::status::bad_request;
}

/// Makes an operation report to `ec` rather than throw.
auto into(error_code& ec) { return asio::redirect_error(asio::use_awaitable, ec); }

class server {
 public:
  server(tcp::acceptor acceptor, settings config, const tickwheel::wheel_timer_service& wheel)
      : acceptor_(std::move(acceptor)), config_(std::move(config)), wheel_(&wheel) {}

  asio::awaitable<void> run() {
    const asio::any_io_executor ex = acceptor_.get_executor();
    for (;;) {
      std::optional<tcp::socket> socket = co_await accept_next(acceptor_, ex);
      if (!socket) break;
      asio::co_spawn(ex, serve(stream_type(std::move(*socket))), &log_failure);
    }
  }

  /// Closes the connections that are between requests. The others finish theirs first.
  void shut_down() {
    acceptor_.close();
    for (stream_type* stream : waiting_) stream->close();
    say("shutting down");
  }

 private:
  [[nodiscard]] tickwheel::min_rate min_rate() const {
    return {.bytes_per_second = static_cast<double>(config_.rate), .grace = config_.grace};
  }

  asio::awaitable<void> serve(stream_type stream) {
    stream.set_write_idle(config_.idle);
    beast::flat_buffer buffer;
    for (bool keep_alive = true; keep_alive;) {
      // A pipelined request has begun already.
      if (buffer.size() == 0) {
        const bool begun = co_await await_request(stream, buffer);
        if (!begun) co_return;
      }
      parser_type parser;
      parser.body_limit(largest_body);
      error_code ec = co_await read_request(stream, buffer, parser);
      if (ec) {
        say(peer_of(stream.next_layer()), ": ", parser.is_header_done() ? "body" : "header", ": ",
            ec.message());
      }

      request& in = parser.get();
      response out = ec ? refusal(status_for(ec)) : route(in, *wheel_);
      keep_alive = !ec && in.keep_alive() && acceptor_.is_open();
      if (!ec) out.version(in.version());
      out.keep_alive(keep_alive);
      if (in.method() == http::verb::head) out.body().clear();
      stream.set_min_write_rate(min_rate());
      co_await http::async_write(stream, out, into(ec));
      if (ec == boost::system::errc::timed_out) {
        say(peer_of(stream.next_layer()), ": response: ", ec.message());
      }
      if (ec) co_return;
    }
    co_await linger(stream, buffer);
  }

  /// Waits for the first bytes of a request. Returns whether they came.
  asio::awaitable<bool> await_request(stream_type& stream, beast::flat_buffer& buffer) {
    if (!acceptor_.is_open()) co_return false;
    error_code ec;
    waiting_.insert(&stream);
    stream.set_read_idle(config_.idle);
    const std::size_t size = co_await stream.async_read_some(buffer.prepare(read_size), into(ec));
    if (ec == tickwheel::error::idle) say(peer_of(stream.next_layer()), ": idle");
    stream.set_read_idle(0s);
    waiting_.erase(&stream);
    buffer.commit(size);
    co_return !ec;
  }

  asio::awaitable<error_code> read_request(stream_type& stream, beast::flat_buffer& buffer,
                                           parser_type& parser) const {
    error_code ec;
    // [timed_stream]
    // A header is small, so a deadline suits it.
    stream.expires_after(config_.header);
    co_await http::async_read_header(stream, buffer, parser, into(ec));
    if (!ec && !parser.is_done()) {
      // A large body may take long, provided that it keeps coming.
      stream.expires_after(config_.body);
      stream.set_min_read_rate(min_rate());
      co_await invite_body(stream, parser.get());
      co_await http::async_read(stream, buffer, parser, into(ec));
      stream.set_min_read_rate({});
    }
    // A bare socket is still usable after a limit has passed, so it can carry a 408.
    stream.expires_never();
    // [/timed_stream]
    co_return ec;
  }

  /// Answers "Expect: 100-continue". If that fails, so will reading the body.
  static asio::awaitable<void> invite_body(stream_type& stream, const request& in) {
    if (in.version() < 11 || !beast::iequals(in[http::field::expect], "100-continue")) co_return;
    response go_on(http::status::continue_, 11);
    error_code ec;
    co_await http::async_write(stream, go_on, into(ec));
  }

  /// Closing with input unread would reset the connection, and could destroy the last response.
  static asio::awaitable<void> linger(stream_type& stream, beast::flat_buffer& buffer) {
    error_code ec;
    stream.next_layer().shutdown(tcp::socket::shutdown_send, ec);
    stream.expires_after(1s);
    while (!ec) co_await stream.async_read_some(buffer.prepare(read_size), into(ec));
  }

  tcp::acceptor acceptor_;
  settings config_;
  const tickwheel::wheel_timer_service* wheel_;
  std::set<stream_type*> waiting_;
};

}  // namespace

int main(int argc, char** argv) try {
  settings config;
  if (!parse_command_line(
          argc, argv, "Serves GET /, POST /echo and GET /metrics over HTTP/1.1.",
          {address_option(config.address, "where to listen"),
           number_option("port", config.port, "0 picks a free one", 0),
           duration_option("idle", config.idle, "for a request to begin, or a write to progress"),
           duration_option("header", config.header, "for a whole header, from its first byte"),
           duration_option("body", config.body, "for a whole body, at any rate"),
           number_option("rate", config.rate,
                         "least bytes a second for a body or response; 0 is off", 0),
           duration_option("grace", config.grace,
                           "a body's or response's head start on that rate")})) {
    return 0;
  }

  // [wheel_options]
  asio::io_context io;
  // Before the first timer, which would otherwise make a service with the defaults.
  const tickwheel::wheel_options options{
      .tick = 10ms,  // Precise enough for network limits, with fewer wake-ups.
      .single_threaded = true,
      .late_warning = 250ms,  // Logs a warning when something blocks the loop.
  };
  auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(io, options);
  // [/wheel_options]

  asio::signal_set signals(io, SIGINT, SIGTERM);
  server web(listen_on(io.get_executor(), {config.address, config.port}), config, wheel);
  signals.async_wait([&](error_code, int) {
    signals.clear();  // A second signal ends the process at once.
    web.shut_down();
  });
  asio::co_spawn(io, web.run(), &rethrow);
  io.run();
  say("stopped");
} catch (const std::exception& error) {
  return report(error);
}
