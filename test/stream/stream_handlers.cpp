// How a stream keeps its handlers, and where and when it runs them.

#include <tickwheel/timed_stream.hpp>

#include "support/fixture.hpp"
#include "support/local_pair.hpp"
#include "support/silent_layer.hpp"
#include "support/tracking.hpp"

#include <bit>

BOOST_AUTO_TEST_SUITE(stream_handlers_tests)

namespace {

struct one_stream : virtual_context {
  one_stream() { join_sockets(stream.next_layer(), peer); }

  std::array<char, 1> byte{};
  codes results;
  local_socket peer{io};
  timed_stream<local_socket> stream{io};
};

/// A socket that tells whether it exists.
struct watched_socket : local_socket {
  watched_socket(const asio::any_io_executor& ex, std::shared_ptr<int> token)
      : local_socket(ex), alive(std::move(token)) {}

  std::shared_ptr<int> alive;
};

/// A socket that calls a function when it is closed, and whose reads take no cancellation.
struct reporting_socket : local_socket {
  reporting_socket(const asio::any_io_executor& ex, std::function<void()> report)
      : local_socket(ex), on_close(std::move(report)) {}

  template <class Handler>
  void async_read_some(asio::mutable_buffer into, Handler handler) {
    local_socket::async_read_some(
        into, asio::bind_cancellation_slot(asio::cancellation_slot(), std::move(handler)));
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): streams call it by this name.
  void close(error_code& ec) {
    if (is_open()) on_close();
    local_socket::close(ec);
  }

  std::function<void()> on_close;
};

struct counts_moves {
  explicit counts_moves(int& total) noexcept : moves(&total) {}
  counts_moves(counts_moves&& other) noexcept : moves(other.moves) { ++*moves; }
  counts_moves(const counts_moves&) = delete;
  counts_moves& operator=(const counts_moves&) = delete;
  counts_moves& operator=(counts_moves&&) = delete;
  ~counts_moves() = default;

  void operator()(error_code /*ec*/, std::size_t /*size*/) const {}

  int* moves;
};

struct throws_on_copy {
  throws_on_copy() = default;
  throws_on_copy(const throws_on_copy& /*other*/) { throw std::runtime_error("no copy"); }
  throws_on_copy(throws_on_copy&&) = default;
  throws_on_copy& operator=(const throws_on_copy&) = delete;
  throws_on_copy& operator=(throws_on_copy&&) = delete;
  ~throws_on_copy() = default;

  void operator()(error_code /*ec*/, std::size_t /*size*/) const {}
};

struct alignas(256) over_aligned {
  over_aligned(int& total) noexcept : misplaced(&total) {}
  over_aligned(over_aligned&& other) noexcept : misplaced(other.misplaced) {
    if (std::bit_cast<std::uintptr_t>(this) % alignof(over_aligned) != 0) ++*misplaced;
  }
  over_aligned(const over_aligned&) = delete;
  over_aligned& operator=(const over_aligned&) = delete;
  over_aligned& operator=(over_aligned&&) = delete;
  ~over_aligned() = default;

  int* misplaced;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_handler_is_moved_twice_even_on_a_strand, one_stream) {
  timed_stream<local_socket> on_strand(asio::make_strand(io));
  local_socket other(io);
  join_sockets(on_strand.next_layer(), other);
  int moves = 0;
  on_strand.async_write_some(asio::buffer(byte), counts_moves(moves));
  run();
  BOOST_TEST(moves == 2);
}

BOOST_AUTO_TEST_CASE(the_store_aligns_what_it_keeps_and_uses_its_memory_again) {
  struct holder {
    over_aligned inside;
  };
  detail::handler_store store;
  int misplaced = 0;
  store.destroy(store.store('x'));
  auto& first = store.store(holder{misplaced});
  const detail::handler_block* const block = first.block;
  store.destroy(first);
  auto& second = store.store('y');
  BOOST_TEST(second.block == block);
  store.destroy(second);
  BOOST_TEST(misplaced == 0);
}

BOOST_FIXTURE_TEST_CASE(the_handlers_allocator_serves_the_next_layer_alone, one_stream) {
  allocations counts;
  stream.async_write_some(asio::buffer(byte), asio::bind_allocator(tracking_allocator(counts),
                                                                   [&](error_code ec, auto) {
                                                                     results.push_back(ec);
                                                                     BOOST_TEST(counts.live == 0);
                                                                   }));
  run();
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(counts.made == 1);
}

BOOST_FIXTURE_TEST_CASE(a_handler_that_cannot_be_stored_leaves_nothing_pending, one_stream) {
  stream.expires_after(1s);
  const throws_on_copy handler;
  CHECK_THROWS_WITH(stream.async_read_some(asio::buffer(byte), handler), std::runtime_error,
                    "no copy");
  BOOST_TEST(pending() == 0U);
  stream.async_read_some(asio::buffer(byte), note(results));
  run();
  CHECK_EACH(results, codes{error::timeout});
}

BOOST_FIXTURE_TEST_CASE(a_limit_follows_the_executor_of_a_new_socket, one_stream) {
  virtual_context elsewhere;
  asio::io_context& other = elsewhere.io;
  local_socket fresh(other);
  local_socket its_peer(other);
  join_sockets(fresh, its_peer);
  stream.next_layer() = std::move(fresh);
  stream.expires_after(1s);
  stream.async_read_some(asio::buffer(byte), note(results));
  advance(1s);
  BOOST_TEST(results.empty());
  elsewhere.advance(1s);
  other.restart();
  stream.async_read_some(asio::buffer(byte), note(results));
  other.poll();
  CHECK_EACH(results, (codes{error::timeout, error::timeout}));
  stream.next_layer() = local_socket(io);
  const timed_stream<local_socket> gone(std::move(stream));
}

BOOST_FIXTURE_TEST_CASE(a_limit_acts_in_the_strand_however_the_handler_names_it, one_stream) {
  asio::io_context::strand strand(io);
  const auto acts_inside = [&](auto handler) {
    bool inside = false;
    timed_stream<reporting_socket> own(ex, [&] { inside = strand.running_in_this_thread(); });
    local_socket other(io);
    join_sockets(own.next_layer(), other);
    own.expires_after(1s);
    asio::async_read(own, asio::buffer(byte), handler);
    run();
    return inside;
  };
  BOOST_TEST(!acts_inside(note(results)));
  BOOST_TEST(acts_inside(asio::bind_executor(strand, note(results))));
  CHECK_EACH(results, codes(2, error::timeout));
#if defined(TICKWHEEL_HAS_INVOKE_HOOK)
  BOOST_TEST(acts_inside(strand.wrap(note(results))));
#endif
}

BOOST_AUTO_TEST_CASE(a_handler_on_another_context_may_outlive_the_streams_own) {
  for (const bool limit_passes : {false, true}) {
    asio::io_context other;
    const auto token = std::make_shared<int>();
    std::array<char, 1> byte{};
    codes results;
    {
      virtual_context own;
      timed_stream<watched_socket> stream(own.ex, token);
      local_socket peer(own.io);
      join_sockets(stream.next_layer(), peer);
      stream.expires_after(1s);
      stream.async_read_some(asio::buffer(byte), asio::bind_executor(other, note(results)));
      if (!limit_passes) peer.send(asio::buffer(byte));
      own.poll();
      own.advance(1s);
    }
    BOOST_TEST(token.use_count() == 1);
    other.run();
    CHECK_EACH(results, limit_passes ? codes{} : codes{ok});
  }
}

BOOST_AUTO_TEST_CASE(a_handler_may_own_its_stream_when_the_context_shuts_down) {
  std::weak_ptr<timed_stream<silent_layer>> watch;
  std::array<char, 1> byte{};
  {
    virtual_context own;
    const auto stream = std::make_shared<timed_stream<silent_layer>>(asio::make_strand(own.io));
    watch = stream;
    stream->set_read_idle(1s);
    stream->async_read_some(asio::buffer(byte), [stream](error_code, std::size_t) {});
  }
  BOOST_TEST(watch.expired());
}

BOOST_AUTO_TEST_SUITE_END()
