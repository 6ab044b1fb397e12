#!/usr/bin/env bash
# deadline_client and reconnecting_client, against the example servers.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"

the_earlier_limit_ends_the_job() {
  local start
  serve server echo_server --port 0 --idle 1h
  exits 0 deadline_client --port "$port" --count 2 --pause 1ms --step 1h --total 1h
  equal "$output" $'echoed: request 1\nechoed: request 2\ndone'

  start=$(now_ms)
  exits 1 deadline_client --port "$port" --count 1000000 --pause 20ms --step 1h --total 300ms
  not_before "$start" 300
  matches "$output" 'error: the job took longer than 300ms$'

  # The kernel still accepts for a stopped server, but nothing answers.
  kill -STOP "$pid"
  exits 1 deadline_client --port "$port" --count 1000 --step 200ms --total 1h
  matches "$output" 'error: a step took longer than 200ms$'
  exits 1 deadline_client --port "$port" --step 1h --total 200ms
  equal "$output" 'error: the job took longer than 200ms'
  kill -CONT "$pid"
  stop server

  exits 1 deadline_client --port "$port"
  equal "$output" "error: 127.0.0.1:$port: Connection refused"
}

the_client_returns_after_an_outage() {
  local server client
  serve server chat_server --port 0 --drain 10ms
  server=$pid
  launch client reconnecting_client --port "$port" --initial 10ms --max 100ms
  client=$pid
  await_line client.log '^< HELLO 1$'
  kill -INT "$server"
  stopped server "$server"
  await_line client.log '^connection lost: '
  await_line client.log '^attempt 3: Connection refused; next in '

  serve server chat_server --port "$port" --drain 10ms
  await_line client.log '^< HELLO 1$' 2
  kill -INT "$client"
  stopped client "$client"
  stop server

  exits 1 reconnecting_client --port "$port" --initial 1ms --attempts 3
  equal "$(grep -c '^attempt ' <<<"$output")" 2
  matches "$output" "error: gave up on 127.0.0.1:$port: Connection refused$"
}

together the_earlier_limit_ends_the_job the_client_returns_after_an_outage
