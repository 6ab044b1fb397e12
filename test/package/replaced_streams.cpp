// Built with replace_steady_timer, and linked with unreplaced_streams.cpp.

#include "streams.hpp"

// The linker drops these, unless it is asked for one. That must then fail.
extern "C" {
void share_tcp(boost::beast::tcp_stream& stream) { use_tcp(stream); }
void share_websocket(websocket_stream& stream) { use_websocket(stream); }
void share_tls(tls_stream& stream) { use_tls(stream); }
}

int main() { return streams_work() && unreplaced_streams_work() ? 0 : 1; }
