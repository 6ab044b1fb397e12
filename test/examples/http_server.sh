#!/usr/bin/env bash
# http_server, with curl, wrk and clients that stall.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

start_server() {
  serve server http_server --port 0 --idle 1h --header 1h --body 1h --grace 1h "$@"
  url=http://127.0.0.1:$port
}

fetch() { exits 0 curl --disable --silent --show-error --noproxy '*' "$@"; }

# answers STATUS CURL_ARGUMENT...
answers() {
  fetch --output /dev/null --write-out '%{http_code}' "${@:2}"
  equal "$output" "$1"
}

it_serves_curl() {
  start_server
  fetch --write-out '%{num_connects} ' "$url/" "$url/?again"
  equal "$output" $'Hello from tickwheel\n1 Hello from tickwheel\n0 '

  seq 50000 >sent
  fetch --data-binary @sent --header 'Expect: 100-continue' --expect100-timeout 3600 \
    --output received "$url/echo"
  cmp sent received

  fetch "$url/metrics"
  matches "$output" $'\ntickwheel_pending_peak\\{server="http"\\} [1-9]'
  matches "$output" '# TYPE tickwheel_lateness_seconds histogram'

  answers 404 "$url/missing"
  answers 405 "$url/echo"
  answers 431 --header "Padding: $(printf %09000d 0)" "$url/"
  seq 300000 >sent
  answers 413 --data-binary @sent "$url/echo"
  stop server TERM
}

it_serves_wrk() {
  start_server
  exits 0 wrk --threads 1 --connections 8 --duration 2s --timeout "${patience}s" "$url/"
  matches "$output" ' [1-9][0-9]* requests in '
  [[ $output != *errors* && $output != *Non-2xx* ]] || fail "$output"
  stop server
}

pipelined_requests_are_answered_in_order() {
  local client
  start_server
  connect client
  printf 'HEAD / HTTP/1.1\r\n\r\nGET /missing HTTP/1.1\r\n\r\nnot http\r\n\r\n' >requests
  cat requests >&"$client"
  until_closed "$client"
  matches "$output" $'^HTTP/1.1 200 .*Content-Length: 21\r\n\r\nHTTP/1.1 404 .*HTTP/1.1 400 '
  hang_up "$client"
  stop server
}

a_dribbled_header_ends_at_the_header_limit() {
  local client start
  start_server --header 500ms
  connect client
  start=$(now_ms)
  printf 'GET / HTTP/1.1\r\nPadding: ' >&"$client"
  until read -r -t 0 -u "$client"; do
    (($(now_ms) - start < patience * 1000)) || fail "the header was never cut short"
    printf x >&"$client" || break
    sleep 0.05
  done
  not_before "$start" 500
  receives "$client" 'HTTP/1.1 408 Request Timeout'
  until_closed "$client"
  await_line server.log ': header: the time limit passed'
  hang_up "$client"
  stop server
}

a_stalled_body_ends_at_the_body_limit() {
  local client start
  start_server --body 500ms
  connect client
  start=$(now_ms)
  printf 'POST /echo HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf' >&"$client"
  receives "$client" 'HTTP/1.1 408 Request Timeout'
  not_before "$start" 500
  until_closed "$client"
  await_line server.log ': body: the time limit passed'
  hang_up "$client"
  stop server
}

a_trickled_body_is_too_slow() {
  local client start
  start_server --rate 240 --grace 500ms
  connect client
  start=$(now_ms)
  printf 'POST /echo HTTP/1.1\r\nContent-Length: 100000\r\n\r\n' >&"$client"
  until read -r -t 0 -u "$client"; do
    (($(now_ms) - start < patience * 1000)) || fail "the body was never cut short"
    printf x >&"$client" || break
    sleep 0.05
  done
  not_before "$start" 500
  receives "$client" 'HTTP/1.1 408 Request Timeout'
  await_line server.log ": body: the peer fell below the stream's minimum data rate"
  hang_up "$client"
  stop server
}

a_slow_honest_body_outlasts_the_grace() {
  local client piece
  start_server --rate 240 --grace 2s
  connect client
  printf 'POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 24000\r\n\r\n' >&"$client"
  for piece in {1..12}; do
    printf %02000d "$piece" >&"$client"
    sleep 0.25
  done
  until_closed "$client"
  matches "$output" '^HTTP/1.1 200 .*Content-Length: 24000.*012$'
  hang_up "$client"
  stop server
}

a_response_that_is_not_read_is_too_slow() {
  local client
  start_server --rate 1000000 --grace 1s
  connect client
  # More responses than the two kernels can hold between them.
  printf 'GET /metrics HTTP/1.1\r\n\r\n%.0s' {1..20000} >requests
  cat requests 1>&"$client" 2>/dev/null &
  await_line server.log ": response: the peer fell below the stream's minimum data rate"
  hang_up "$client"
  stop server
}

a_kept_connection_ends_at_the_idle_limit() {
  local client start
  start_server --idle 1.5s
  connect client
  start=$(now_ms)
  printf 'GET / HTTP/1.1\r\n\r\n' >&"$client"
  until_closed "$client"
  not_before "$start" 1500
  matches "$output" '^HTTP/1.1 200 .*Hello from tickwheel$'
  await_line server.log ': idle$'
  stop server
}

shutdown_finishes_the_request_under_way() {
  local waiting busy
  start_server
  connect waiting
  connect busy
  printf 'POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n' >&"$busy"
  receives "$busy" 'HTTP/1.1 100 Continue'
  kill -INT "$pid"
  until_closed "$waiting"
  printf last >&"$busy"
  until_closed "$busy"
  matches "$output" 'HTTP/1.1 200 .*Connection: close.*last$'
  hang_up "$busy"
  stopped server "$pid"
}

together it_serves_curl it_serves_wrk pipelined_requests_are_answered_in_order \
  a_dribbled_header_ends_at_the_header_limit a_stalled_body_ends_at_the_body_limit \
  a_trickled_body_is_too_slow a_slow_honest_body_outlasts_the_grace \
  a_response_that_is_not_read_is_too_slow a_kept_connection_ends_at_the_idle_limit \
  shutdown_finishes_the_request_under_way
