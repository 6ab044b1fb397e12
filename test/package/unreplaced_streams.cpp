// A library that was built without replace_steady_timer.

#include "streams.hpp"

void use_tcp(boost::beast::tcp_stream& stream) { stream.expires_never(); }
void use_websocket(websocket_stream& stream) { stream.text(true); }
void use_tls(tls_stream& stream) { stream.set_verify_depth(1); }
bool unreplaced_streams_work() { return streams_work(); }
