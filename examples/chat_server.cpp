// A line-based chat server on one thread, with one idle_reaper for all of its connections.
//
// A client's line goes to the others as "MSG <id> <text>". The server also sends "HELLO <id>",
// "NOTICE <text>", "BYE <reason>", "HEARTBEAT" when it has had nothing to say, and "PING" when the
// client has. Any line answers a ping; "PONG" does so without being passed on.

#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timed_stream.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>

#include <map>
#include <memory>

using namespace example;
using namespace std::chrono_literals;
using boost::system::error_code;
using std::chrono::nanoseconds;

namespace {

constexpr std::size_t longest_line = 1024;
constexpr std::size_t longest_queue = 65'536;

struct settings {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 7008;
  nanoseconds idle = 30s;
  nanoseconds heartbeat = 15s;
  nanoseconds drain = 10s;
  unsigned max_connections = 1000;
};

class member;

class room {
 public:
  room(const asio::any_io_executor& ex, const settings& config);

  void admit(tcp::socket socket);
  void leave(std::uint64_t id);
  void broadcast(std::string_view line, std::uint64_t except = 0);
  void drain(nanoseconds grace);

 private:
  tickwheel::idle_reaper reaper_;
  tickwheel::wheel_timer last_call_;
  std::map<std::uint64_t, std::shared_ptr<member>> members_;
  std::uint64_t last_id_ = 0;
};

class member : public std::enable_shared_from_this<member> {
 public:
  member(room& home, std::uint64_t id, tcp::socket socket)
      : room_(&home), id_(id), stream_(std::move(socket)) {}

  void start(tickwheel::idle_reaper& reaper) {
    // [idle_reaper]
    // The member owns the watch, and dropping a watch ends it, so `this` cannot dangle.
    watch_ = reaper.watch([this](tickwheel::idle_event event) {
      if (event.closing) {
        close(name_of(event.reason));
      } else {
        send(event.reason == tickwheel::idle_reason::reader_idle ? "PING" : "HEARTBEAT");
      }
    });
    stream_.touch_on_progress(watch_);
    // [/idle_reaper]
    send(join("HELLO ", id_));
    read();
  }

  void send(std::string_view line) {
    if (!is_open()) return;
    if (queued_.size() + line.size() >= longest_queue) {
      close("too slow");
      return;
    }
    queued_.append(line).push_back('\n');
    if (writing_.empty()) write();
  }

 private:
  static std::string_view name_of(tickwheel::idle_reason reason) {
    if (reason == tickwheel::idle_reason::evicted) return "room is full";
    if (reason == tickwheel::idle_reason::lifetime) return "shutting down";
    return "silent";
  }

  [[nodiscard]] bool is_open() const { return stream_.next_layer().is_open(); }

  // A read is pending for as long as the member is in the room, so this is the one way out.
  void read() {
    asio::async_read_until(stream_, asio::dynamic_buffer(input_, longest_line), '\n',
                           [this, self = shared_from_this()](error_code ec, std::size_t size) {
                             if (!ec && is_open()) {
                               take_line(size);
                               read();
                             } else {
                               close(ec == asio::error::not_found ? "line too long" : "left");
                               room_->leave(id_);
                             }
                           });
  }

  void take_line(std::size_t size) {
    std::string_view line(input_.data(), size - 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line != "PONG") room_->broadcast(join("MSG ", id_, ' ', printable(line)), id_);
    input_.erase(0, size);
  }

  void write() {
    writing_.swap(queued_);
    asio::async_write(stream_, asio::buffer(writing_),
                      [this, self = shared_from_this()](error_code ec, std::size_t) {
                        writing_.clear();
                        if (ec) close("left");
                        if (is_open() && !queued_.empty()) write();
                      });
  }

  void close(std::string_view reason) {
    if (!is_open()) return;
    say("member ", id_, " closed: ", reason);
    watch_.reset();
    // The farewell goes only if it fits at once: a peer that does not read must not delay this.
    error_code ec;
    stream_.next_layer().non_blocking(true, ec);
    if (!ec && writing_.empty()) stream_.write_some(asio::buffer(join("BYE ", reason, '\n')), ec);
    stream_.close();
  }

  room* room_;
  std::uint64_t id_;
  tickwheel::timed_stream<tcp::socket> stream_;
  std::string input_;
  std::string queued_;
  std::string writing_;
  tickwheel::idle_watch watch_;
};

tickwheel::reaper_limits limits_for(const settings& config) {
  // [reaper_limits]
  const tickwheel::reaper_limits limits{
      .reader_idle = config.idle,
      .writer_idle = config.heartbeat,
      .max_connections = config.max_connections,  // One more evicts the longest silent.
      .warnings = 1,                              // Ping once, then close.
  };
  // [/reaper_limits]
  return limits;
}

room::room(const asio::any_io_executor& ex, const settings& config)
    : reaper_(ex, limits_for(config)), last_call_(ex) {}

void room::admit(tcp::socket socket) {
  const std::uint64_t id = ++last_id_;
  say("member ", id, " joined from ", peer_of(socket));
  members_[id] = std::make_shared<member>(*this, id, std::move(socket));
  members_[id]->start(reaper_);
}

void room::leave(std::uint64_t id) {
  members_.erase(id);
  if (members_.empty()) last_call_.cancel();
}

void room::broadcast(std::string_view line, std::uint64_t except) {
  for (const auto& [id, each] : members_) {
    if (id != except) each->send(line);
  }
}

void room::drain(nanoseconds grace) {
  say("draining ", members_.size(), " member(s)");
  if (members_.empty()) return;
  broadcast("NOTICE shutting down within " + describe(grace));
  // [set_limits]
  // The quiet go first, spaced out so that they do not all hit the next server at once.
  reaper_.set_limits({.reader_idle = grace / 2, .max_closes_per_second = 1000});
  last_call_.expires_after(grace);
  last_call_.async_wait([this](error_code ec) {
    if (!ec) reaper_.set_limits({.max_lifetime = 1ns});  // Everyone is older than that.
  });
  // [/set_limits]
}

asio::awaitable<void> serve(tcp::acceptor& acceptor, room& chat) {
  for (;;) {
    std::optional<tcp::socket> socket = co_await accept_next(acceptor, acceptor.get_executor());
    if (!socket) break;
    chat.admit(std::move(*socket));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  settings config;
  if (!parse_command_line(
          argc, argv, "Passes each client's lines to the others. SIGINT or SIGTERM drains it.",
          {address_option(config.address, "where to listen"),
           number_option("port", config.port, "0 picks a free one", 0),
           duration_option("idle", config.idle, "silence before a ping, and again before closing"),
           duration_option("heartbeat", config.heartbeat, "the longest that the server is silent"),
           duration_option("drain", config.drain, "how long talkers may stay after a signal"),
           number_option("max-connections", config.max_connections,
                         "one more evicts the longest silent", 1)})) {
    return 0;
  }

  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  room chat(io.get_executor(), config);
  tcp::acceptor acceptor = listen_on(io.get_executor(), {config.address, config.port});
  signals.async_wait([&](error_code, int) {
    signals.clear();  // A second signal ends the process at once.
    acceptor.close();
    chat.drain(config.drain);
  });
  asio::co_spawn(io, serve(acceptor, chat), &rethrow);
  io.run();
  say("stopped");
} catch (const std::exception& error) {
  return report(error);
}
